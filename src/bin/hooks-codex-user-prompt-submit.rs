fn main() {
    hooks::run(hooks::Event::UserPromptSubmit);
}
