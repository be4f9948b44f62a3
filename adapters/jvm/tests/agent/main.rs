//! The agent in a real JVM, with no build tool: what it reports, and what a program can see of it.

mod jvm;
mod proofs;
mod watchers;

use libtest_mimic::Arguments;

fn main() -> std::process::ExitCode {
    let trials = [proofs::trials(), watchers::trials()];
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect()).exit_code()
}
