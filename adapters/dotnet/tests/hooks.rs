//! The C# hooks compile with nullable types and the SDK's analyzers as errors.

use std::process::ExitCode;

use libtest_mimic::Arguments;

fn main() -> ExitCode {
    let lint = ekstazi_toolchains::trial("the_hooks_pass_the_analyzers", ekstazi_toolchains::dotnet(), |dotnet| {
        Ok(ekstazi_dotnet::lint_hooks(&dotnet.root)?)
    });
    libtest_mimic::run(&Arguments::from_args(), vec![lint]).exit_code()
}
