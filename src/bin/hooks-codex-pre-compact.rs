fn main() {
    hooks::run(hooks::Event::PreCompact);
}
