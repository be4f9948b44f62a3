//! The `cargo ekstazi` command.

fn main() -> std::process::ExitCode {
    ekstazi::main(std::env::args_os())
}
