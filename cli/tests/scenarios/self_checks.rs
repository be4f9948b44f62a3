//! Checks that the harness reports each kind of fault, using shell scripts as builds and selectors.

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use libtest_mimic::{Failed, Trial};

use crate::environment::{Environment, Toolchain};
use crate::play::Player;
use crate::{matrix, process, script};

/// A build whose tests `A` and `B` pass until there is a file named `broken`. Its arguments replace their names.
const PROJECT: &str = r#"
--- base none
--- file build.sh
echo "${*:-A B}" >> "$SCENARIO_LOG"
echo building
test ! -e broken
--- command bash build.sh
--- marks A B
"#;

const PLAIN: Option<&[&str]> = None;
const SKIPS_NOTHING: Option<&[&str]> = Some(&["env"]);
const SKIPS_ALL: Option<&[&str]> = Some(&["true"]);
const CRASHES: Option<&[&str]> = Some(&["false"]);
const HIDES_FAILURE: Option<&[&str]> = Some(&["bash", "-c", r#""$@" || true"#]);

/// Each case has a name, a selector, the steps after `PROJECT`, and the expected start of the report.
const PLAYS: &[(&str, Option<&[&str]>, &str, &str)] = &[
    ("the-right-tests-are-ok", SKIPS_NOTHING, "--- run runs=*\n--- run runs=A may=B\n--- run runs=A\nA", "ok"),
    ("a-wanted-failure-is-ok", SKIPS_NOTHING, "--- file broken\n--- run fails runs=*", "ok"),
    ("a-skipped-test-is-missed", SKIPS_ALL, "--- run runs=*", "MISSED: run 1: skipped A, B"),
    ("a-skip-in-a-red-run-is-missed", SKIPS_NOTHING, "--- file broken\n--- run fails runs=*\nA", "MISSED"),
    ("a-hidden-failure-is-missed", HIDES_FAILURE, "--- file broken\n--- run fails runs=*", "MISSED: run 1: passed"),
    ("an-unwanted-failure-broke", SKIPS_NOTHING, "--- file broken\n--- run runs=*", "BROKE: run 1: failed although"),
    ("a-failure-before-any-test-broke", CRASHES, "--- run fails runs=*", "BROKE: run 1: failed before"),
    ("an-unaffected-test-reran", SKIPS_NOTHING, "--- run runs=A", "RERAN: run 1: reran B\n  | building"),
    ("a-forgotten-test-reran", SKIPS_NOTHING, "--- forget B\n--- run runs=*", "RERAN"),
    ("a-miss-outranks-a-rerun", SKIPS_NOTHING, "--- run\n--- run runs=C", "MISSED: run 2: skipped C"),
    ("plain-play-allows-reruns", PLAIN, "--- run\n--- says nothing\n--- inspect\nfalse", "ok"),
    ("plain-play-still-misses", PLAIN, "--- run fails", "MISSED"),
    ("wanted-output-is-ok", SKIPS_NOTHING, "--- run may=*\n--- says building\n--- never-says idle", "ok"),
    ("absent-output-broke", SKIPS_NOTHING, "--- run may=*\n--- says idle", "BROKE: after run 1, the output lacks"),
    ("banned-output-broke", SKIPS_NOTHING, "--- run may=*\n--- never-says building", "BROKE"),
    ("a-failed-inspection-broke", SKIPS_NOTHING, "--- inspect\nfalse\ntrue", "BROKE: this failed"),
    ("an-ambiguous-edit-broke", PLAIN, "--- edit build.sh\necho\n=>\n:", "BROKE: the scenario is wrong"),
    ("a-mistyped-step-is-refused", PLAIN, "--- rnu", "line 9: `rnu` is not a step"),
    ("a-mistyped-expectation-is-refused", PLAIN, "--- run run=A", "line 9: `run=A` is no expectation"),
];

pub fn trials(scenarios: &Path) -> Vec<Trial> {
    let scenarios = scenarios.to_owned();
    let plays = PLAYS.iter().map(|&(fact, selector, steps, expected)| {
        Trial::test(format!("harness/{fact}"), move || {
            let report = play(selector, steps).map_or_else(|report| report, |()| "ok".into());
            assert!(report.starts_with(expected), "{report}");
            Ok(())
        })
    });
    plays
        .chain([
            Trial::test("harness/the-time-limit-ends-descendants", the_time_limit_ends_descendants),
            Trial::test("harness/the-matrix-respects-pinned-toolchains", move || {
                the_matrix_respects_pinned_toolchains(&scenarios)
            }),
        ])
        .collect()
}

fn play(selector: Option<&[&str]>, steps: &str) -> Result<(), String> {
    let scenario = script::parse_scenario(&format!("{PROJECT}{steps}"), Path::new(""))?;
    let mut play = Player::new(selector, Environment::new()).map_err(|error| error.to_string())?;
    play.perform(&scenario.steps).map_err(|fault| fault.to_string())
}

fn the_time_limit_ends_descendants() -> Result<(), Failed> {
    let scratch = tempfile::tempdir()?;
    let log = scratch.path().join("log");
    let mut command = Command::new("bash");
    command.args(["-c", "(for _ in {1..600}; do echo alive; sleep 0.05; done) & wait"]);
    let error = process::succeeds(command, &log, Duration::from_millis(300)).unwrap_err();
    assert_eq!(error.to_string(), "no answer in 300ms");
    let length_after_a_pause = || {
        thread::sleep(Duration::from_millis(300));
        fs::metadata(&log).map(|log| log.len())
    };
    assert_eq!(length_after_a_pause()?, length_after_a_pause()?);
    Ok(())
}

/// This also parses the extra scenarios, which nothing else reads unless the whole matrix is played.
fn the_matrix_respects_pinned_toolchains(scenarios: &Path) -> Result<(), Failed> {
    let cases = matrix::cases(scenarios, true, None)?;
    let toolchains = |name: &str| cases.iter().find(|case| case.name == name).map(|case| case.toolchains.clone());
    assert_eq!(toolchains("jvm/class-change@maven-testng"), Some(vec![Toolchain::Jdk(None), Toolchain::Maven(None)]));
    assert_eq!(toolchains("jvm/class-change@jdk-25"), Some(vec![Toolchain::Maven(None), Toolchain::Jdk(Some(25))]));
    assert_eq!(toolchains("jvm/java-8@maven-3.9"), Some(vec![Toolchain::Jdk(Some(8)), Toolchain::Maven(Some("3.9"))]));
    assert_eq!(toolchains("jvm/java-8@jdk-25"), None);
    assert_eq!(
        ["jvm/java-8@windows", "dotnet/files@arm64", "rust-extra/init-on-windows"].map(toolchains),
        [None, None, None]
    );
    let on_arm64 = matrix::cases(scenarios, false, Some("arm64"))?;
    let real = on_arm64.iter().find(|case| case.name == "dotnet/files").map(|case| &case.toolchains[..]);
    assert_eq!(real, Some(&[Toolchain::Dotnet][..]));
    assert_eq!(toolchains("jvm/jupiter-shapes@maven-testng"), None);
    Ok(())
}
