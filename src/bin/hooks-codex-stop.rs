fn main() {
    hooks::run(hooks::Event::Stop);
}
