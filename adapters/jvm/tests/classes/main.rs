//! Checksums and facts of what the real compilers write.

mod damage;
mod edits;
mod facts;
mod jdeps;
mod jdk_classes;
mod programs;
mod workshop;

use libtest_mimic::Arguments;

fn main() -> std::process::ExitCode {
    let trials = [
        damage::trials(),
        edits::trials(),
        facts::trials(),
        jdeps::trials(),
        jdk_classes::trials(),
        programs::trials(),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect()).exit_code()
}
