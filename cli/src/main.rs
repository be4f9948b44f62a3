//! The `ekstazi` binary.

fn main() -> std::process::ExitCode {
    ekstazi::main(std::env::args_os())
}
