//! The `cargo ekstazi` command.

fn main() -> std::process::ExitCode {
    ekstazi::main(ekstazi::cargo_words(std::env::args_os()))
}
