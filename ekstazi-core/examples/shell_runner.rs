//! Runs the shell scripts in a folder's `tests`, and skips those that no change affects.
//!
//! ```sh
//! cargo run -p ekstazi-core --example shell_runner -- ekstazi-core/examples/shell-tests
//! ```
//!
//! A script passes by exiting with 0. It says what it needs through the functions in `PRELUDE`.

use std::error::Error;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;
use std::{env, fs};

use ekstazi_core::{Checksum, Dependency, Outcome, Store};

/// `load FILE` reads a library, `data FILE` prints a file, and `tool NAME` and `variable NAME` declare a need.
const PRELUDE: &str = r#"
note() { echo "$1 $2" >> "$NEEDS"; }
load() { note file "$1"; . "./$1"; }
data() { note file "$1"; cat "$1"; }
tool() { note tool "$1"; }
variable() { note variable "$1"; }
load "$1"
"#;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let root = env::args_os().nth(1).ok_or("give the folder that holds `tests`")?;
    run_affected(root.as_ref(), |line| println!("{line}"))
}

fn run_affected(root: &Path, mut say: impl FnMut(String)) -> Result<ExitCode, Box<dyn Error>> {
    let store = Store::open(root)?;
    let suite = store.suite("shell", "tests").setting("prelude", PRELUDE).kind("tool", checksum_of_tool);
    let selection = suite.select(scripts(store.root())?)?;
    selection.warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));

    let mut status = ExitCode::SUCCESS;
    for decision in selection.decisions() {
        let (test, start) = (decision.test(), Instant::now());
        if !decision.runs() {
            say(format!("skipped {test}: {decision}"));
        } else if let Some(used) = run(store.root(), test)? {
            say(format!("passed {test}: {decision}"));
            selection.record(test, Outcome::passed(start.elapsed(), used));
        } else {
            say(format!("FAILED {test}: {decision}"));
            selection.record(test, Outcome::failed());
            status = ExitCode::FAILURE;
        }
    }
    selection.save()?.unrecorded.iter().for_each(|(test, why)| eprintln!("warning: {test} will run again: {why}"));
    Ok(status)
}

fn scripts(root: &Path) -> Result<Vec<String>, Box<dyn Error>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(root.join("tests"))? {
        names.push(format!("tests/{}", entry?.file_name().display()));
    }
    names.retain(|name| name.ends_with(".sh"));
    names.sort();
    Ok(names)
}

/// Gives what the script used, if it passed.
fn run(root: &Path, script: &str) -> Result<Option<Vec<Dependency>>, Box<dyn Error>> {
    let needs = tempfile::NamedTempFile::new()?;
    let status = Command::new("sh")
        .args(["-ec", PRELUDE, "sh", script])
        .current_dir(root)
        .env("NEEDS", needs.path())
        .status()?;
    let dependency = |(kind, name)| match kind {
        "file" => Dependency::file(name),
        "variable" => Dependency::variable(name),
        _ => Dependency::custom(kind, name),
    };
    let lines = fs::read_to_string(needs)?;
    let used = lines.lines().filter_map(|line| line.split_once(' ')).chain([("tool", "sh")]).map(dependency);
    Ok(status.success().then(|| used.collect()))
}

/// Our own kind of dependency: the program that `PATH` gives for a name, wherever it is installed.
fn checksum_of_tool(name: &str) -> Option<Checksum> {
    match env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|path| path.is_file()) {
        Some(program) => fs::read(program).ok().map(Checksum::of),
        None => Some(Checksum::ABSENT),
    }
}

#[cfg(unix)]
#[test]
fn a_script_is_skipped_until_a_change_affects_it() {
    let folder = tempfile::tempdir().unwrap();
    let (sample, root) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/shell-tests"), folder.path());
    fs::create_dir(root.join("tests")).unwrap();
    for file in ["fruit.txt", "greet.sh", "tests/greeting.sh", "tests/sorting.sh"] {
        fs::copy(sample.join(file), root.join(file)).unwrap();
    }
    let verdicts = || {
        let mut words = Vec::new();
        let status = run_affected(root, |line| words.extend(line.split(' ').next().map(String::from))).unwrap();
        (words.join(" "), status)
    };
    assert_eq!(verdicts(), ("passed passed".into(), ExitCode::SUCCESS));
    assert_eq!(verdicts(), ("skipped skipped".into(), ExitCode::SUCCESS));
    fs::write(root.join("greet.sh"), "greet() { echo Bye; }").unwrap();
    assert_eq!(verdicts(), ("FAILED skipped".into(), ExitCode::FAILURE));
}
