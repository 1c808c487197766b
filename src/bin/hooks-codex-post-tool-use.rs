fn main() {
    hooks::run(hooks::Event::PostToolUse);
}
