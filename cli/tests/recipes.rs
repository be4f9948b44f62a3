//! actionlint accepts the repository's workflows, its action, and the recipes in the manual.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Failed};

type Check = fn(&Path) -> Result<(), Failed>;

fn main() -> ExitCode {
    let checks: [(&str, Check); 3] = [
        ("actionlint_accepts_the_recipes", recipes),
        ("actionlint_accepts_the_workflows", workflows),
        ("actionlint_accepts_the_steps_of_the_action", action),
    ];
    let trials = checks
        .map(|(name, check)| ekstazi_toolchains::trial(name, ekstazi_toolchains::actionlint(), move |it| check(&it)));
    libtest_mimic::run(&Arguments::from_args(), trials.into()).exit_code()
}

fn recipes(actionlint: &Path) -> Result<(), Failed> {
    let page = read("docs/guide/ci.md")?;
    let blocks = page.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next());
    let workflows: Vec<&str> = blocks.filter(|block| block.contains("runs-on:")).collect();
    assert!(!workflows.is_empty(), "the manual has no workflow");
    // As a local action, ours has its inputs checked.
    workflows.iter().try_for_each(|workflow| lint(actionlint, &workflow.replace("OWNER/ekstazi@REF", "./")))
}

fn workflows(actionlint: &Path) -> Result<(), Failed> {
    let files = fs::read_dir(root().join(".github/workflows"))?.collect::<Result<Vec<_>, _>>()?;
    assert!(!files.is_empty(), "the repository has no workflow");
    for file in files {
        let checked = lint(actionlint, &fs::read_to_string(file.path())?);
        checked.map_err(|failure| format!("{}:\n{}", file.path().display(), failure.message().unwrap_or_default()))?;
    }
    Ok(())
}

/// actionlint reads no steps of an action, so they are checked as those of a workflow with the same inputs.
fn action(actionlint: &Path) -> Result<(), Failed> {
    let action = read("action.yml")?;
    let (head, steps) = action.split_once("\n  steps:\n").ok_or("the action has no steps")?;
    let inputs = head.lines().filter_map(|line| line.strip_prefix("  ")?.strip_suffix(':'));
    let inputs: String = inputs.map(|name| format!("      {name}: {{ type: string }}\n")).collect();
    let job = "  action:\n    runs-on: ubuntu-latest\n    steps:\n";
    lint(actionlint, &format!("on:\n  workflow_call:\n    inputs:\n{inputs}jobs:\n{job}{steps}"))
}

/// Checks a workflow in a repository of its own that has our action, since this checkout need not be a git repository.
fn lint(actionlint: &Path, workflow: &str) -> Result<(), Failed> {
    let repository = tempfile::tempdir()?;
    fs::create_dir(repository.path().join(".git"))?;
    fs::create_dir_all(repository.path().join(".github/workflows"))?;
    fs::write(repository.path().join(".github/workflows/workflow.yml"), workflow)?;
    fs::write(repository.path().join("action.yml"), read("action.yml")?)?;
    let output = Command::new(actionlint).current_dir(&repository).output()?;
    let said = [output.stdout, output.stderr].concat();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&said).into()) }
}

fn read(path: &str) -> Result<String, Failed> {
    Ok(fs::read_to_string(root().join(path))?.replace('\r', ""))
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}
