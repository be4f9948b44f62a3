//! What a run and `doctor` say of the things that keep tests from being skipped.

use std::fs;

use serde_json::{Value, json};

use crate::project::{Project, Ran};

/// A test that reads a file and then appends to it, as with a rolling log.
const LOGS: &str =
    "text \"$log\" > /dev/null; trace reader file \"$PWD/$log\" lib.Appender.open; echo more >> \"$log\"";

/// Writes the lines that a run suggested as the project's settings.
fn paste(project: &Project, ran: &Ran) {
    let lines: Vec<&str> = ran.stderr.lines().skip_while(|line| !line.contains(" Hint ")).skip(1).collect();
    assert!(lines.first().is_some_and(|line| line.trim().starts_with('#')), "{ran:#?}");
    project.write("ekstazi.toml", lines.join("\n"));
}

#[test]
fn a_first_run_names_a_file_that_changed_and_its_lines_end_that() {
    let project = Project::new();
    project.write("logs/a \"[1]\" \u{202e}*.log", "");
    project.write("logs/a \"[1]\" \u{202e}real.log", "1");
    for test in ["First", "Second"] {
        project.write(&format!("tests/{test}"), format!("log='logs/a \"[1]\" \u{202e}*.log'; {LOGS}"));
    }
    project.write("tests/Idle", "text 'logs/a \"[1]\" \u{202e}real.log'");
    project.write("ekstazi.toml", "ignore-paths = ['data']");
    let first = project.run("--json report.json");
    first.exits(0).says("2 tests were not recorded: logs/a ").says("tests: First, Second");
    first.says("used by: lib.Appender.open").says("will run no test, even if it makes one fail");
    let report: Value = serde_json::from_slice(&fs::read(project.root.join("report.json")).unwrap()).unwrap();
    let cause = json!({"kind": "changed-during-run", "key": {"kind": "file", "name": "logs/a \"[1]\" \u{202e}*.log"}});
    let obstacle = json!({"cause": cause, "units": ["First", "Second"], "readers": ["lib.Appender.open"]});
    assert_eq!(report["scopes"][0]["obstacles"], json!([obstacle]));

    paste(&project, &first);
    project.run("").exits(0).never_mentions("Obstacle");
    // The pattern that was there is kept, and the new one matches no other file.
    project.write("data/rate.txt", "21");
    project.run("").ran("");
    project.write("logs/a \"[1]\" \u{202e}real.log", "2");
    project.run("").ran("Idle");
}

#[test]
fn a_first_run_names_a_server_and_its_lines_end_that() {
    let project = Project::new();
    project.write(
        "tests/Remote",
        "trace use outside 'server:[::1]:5432'; trace reader outside 'server:[::1]:5432' db.open",
    );
    let first = project.run("");
    first.says("Remote always runs: it uses server [::1]:5432, which cannot be traced").says("used by: db.open");
    paste(&project, &first);
    project.run("").ran("Remote").never_mentions("Obstacle");
    project.run("").ran("");
}

#[test]
fn a_first_run_names_the_whole_environment_and_the_variables_of_a_job() {
    let project = Project::new();
    project.write("runner.sh", include_str!("runner.sh").replace("MODE API_TOKEN", "MODE BUILD_NUMBER CI_JOB_ID"));
    project.write("tests/Walk", "trace use variables ''; trace reader variables '' lib.Config.load");
    project.write("tests/Stamp", "variable BUILD_NUMBER");
    let first = project.run("MODE=a BUILD_NUMBER=71 CI_JOB_ID=hunter2");
    first.says("Walk depends on the whole environment").says("used by: lib.Config.load").never_mentions("hunter2");
    first.says("Stamp reads variable BUILD_NUMBER").says("ignore-variables = [\"BUILD_NUMBER\", \"CI_JOB_ID\"]");
    // A run in which they are skipped says nothing, but `doctor` still does.
    project.run("MODE=a BUILD_NUMBER=71 CI_JOB_ID=hunter2").ran("").never_mentions("Obstacle");
    project.ekstazi("doctor").prints("Walk depends on the whole environment").prints("lib.Config.load");
    paste(&project, &first);
    project.run("MODE=a BUILD_NUMBER=72 CI_JOB_ID=2").never_mentions("Obstacle");
    project.run("MODE=a BUILD_NUMBER=73 CI_JOB_ID=3").ran("");
}

#[test]
fn no_line_is_suggested_that_would_ignore_the_whole_project() {
    let project = Project::new();
    project.write("tests/Here", "trace file list folder \"$PWD\"; touch new");
    project.write("tests/Above", "trace file list folder \"${PWD%/*}\"; touch ../new");
    let first = project.run("");
    first.says("Here was not recorded").says("Above was not recorded").never_mentions("ignore-paths");
}

#[test]
fn an_input_that_differs_in_every_run_is_named_once_that_shows() {
    let project = Project::recorded();
    project.run("MODE=1").never_mentions("Obstacle");
    project.run("MODE=2").says("Mode ran because variable MODE changed in each of the last 2 runs");
}

#[test]
fn no_line_is_suggested_that_would_ignore_compiled_code() {
    let project = Project::new();
    project.write("tests/Documented", "text out/libapp.rlib");
    let run_with = |text: &str| {
        project.write("out/libapp.rlib", text);
        project.run("")
    };
    let [.., last] = ["1", "2", "3", "4", "5", "6", "7"].map(run_with);
    last.says("it is compiled code").never_mentions("\"out/libapp.rlib\"");
}

#[test]
fn doctor_has_one_entry_for_one_cause_in_all_scopes() {
    let project = Project::new();
    project.write("app.log", "");
    for number in 1..=6 {
        project.write(&format!("tests/Log{number}"), format!("log=app.log; {LOGS}"));
    }
    project.run("MODULE=one").exits(0);
    project.run("MODULE=two").exits(0);
    project.ekstazi("MODULE=two select -- sh runner.sh").exits(0);
    let doctor = project.ekstazi("doctor");
    doctor.exits(0).prints("12 tests were not recorded: app.log changed during the run");
    doctor.prints("tests: Log1, Log2, Log3 and 9 more").prints("in: one (test), two (test)");
    assert_eq!(doctor.stdout.matches("app.log").count(), 2, "{doctor:#?}");
    doctor.prints("ignore-paths = [\"app.log\"]");
}
