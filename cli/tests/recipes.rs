//! The recipe for GitHub Actions in the manual is a sound workflow.

use std::process::{Command, ExitCode};

use libtest_mimic::Arguments;

fn main() -> ExitCode {
    let trial =
        ekstazi_toolchains::trial("actionlint_accepts_the_workflow", ekstazi_toolchains::actionlint(), |program| {
            let mut blocks =
                include_str!("../../docs/guide/ci.md").split("```yaml\n").filter_map(|rest| rest.split("```").next());
            let file = tempfile::NamedTempFile::new()?;
            std::fs::write(
                &file,
                blocks.find(|block| block.contains("runs-on:")).ok_or("the manual has no workflow")?,
            )?;
            let output = Command::new(program).arg(file.path()).output()?;
            if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stdout).into()) }
        });
    libtest_mimic::run(&Arguments::from_args(), vec![trial]).exit_code()
}
