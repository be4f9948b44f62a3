//! The agent in a real JVM, with no build tool: what it reports, and what a program can see of it.

mod jvm;
mod self_test;
mod transparency;

use libtest_mimic::Arguments;

fn main() -> std::process::ExitCode {
    let trials = [self_test::trials(), transparency::trials()];
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect()).exit_code()
}
