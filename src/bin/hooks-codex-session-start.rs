fn main() {
    hooks::run(hooks::Event::SessionStart);
}
