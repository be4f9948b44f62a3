//! Which tests `run` and `select` choose, and what they say.

use std::fs;

use serde_json::{Value, json};

use crate::project::Project;

#[test]
fn a_second_run_skips_everything() {
    let project = Project::recorded();
    project.run("").exits(0).ran("").says("Selected 0 of 3").says("Finished 0 passed, 3 skipped, about 6 s saved");
    project.assert_no_temporary_folder_is_left();
}

#[test]
fn an_edit_runs_the_tests_that_it_affects_and_going_back_runs_none() {
    let project = Project::recorded();
    project.write("data/rate.txt", "21");
    let ran = project.run("");
    ran.ran("Tax").says("   Selected 1 of 3 tests (about 2 s of 6 s) in app (test)\n");
    ran.says("\n            Tax  file data/rate.txt changed\n");
    project.write("tests/Idle", ": edited");
    project.run("MODE=fast").ran("Idle Mode").says("tests/Idle changed").says("variable MODE changed");
    project.write("data/rate.txt", "20");
    project.run("").ran("");
}

#[test]
fn a_failure_runs_until_it_passes() {
    let project = Project::recorded();
    project.run("MODE=broken").exits(1).ran("Mode").says("0 passed, 1 failed, 2 skipped");
    project.run("MODE=broken").exits(1).ran("Mode").says("failed last time");
    project.run("").exits(0).ran("Mode");
    project.run("").exits(0).ran("");
}

#[test]
fn all_skips_nothing_and_records() {
    let project = Project::recorded();
    project.run("MODE=new --all").ran("Mode Idle Tax").says("--all skips nothing");
    project.run("MODE=new").ran("");
}

#[test]
fn verify_names_only_the_failures_that_selection_would_have_missed() {
    let project = Project::new();
    project.write("tests/Hidden", "[ ! -e untraced ]");
    project.run("").exits(0);
    project.run("--verify").ran("Hidden Idle Mode Tax").says("no failure among the 4 tests");
    project.write("untraced", "");
    project.run("MODE=broken --verify -q").exits(1).says("would have missed 1 failure").says("Missed Hidden in app");
    project.run("MODE=broken").exits(1).ran("Hidden Mode");
}

#[test]
fn json_contains_each_decision_and_outcome() {
    let project = Project::recorded();
    project.run("MODE=broken --json out/report.json").exits(1);
    let report: Value = serde_json::from_slice(&fs::read(project.root.join("out/report.json")).unwrap()).unwrap();
    assert_eq!((&report["version"], &report["exit_code"]), (&json!(1), &json!(1)));
    let reason = json!({"kind": "changed", "keys": [{"kind": "variable", "name": "MODE"}], "count": 1});
    let unit = json!({
        "name": "Mode", "selected": true, "reason": reason, "unaffected": false,
        "expected_ms": 2000, "outcome": {"kind": "failed"}, "rank": 1,
    });
    assert_eq!(report["scopes"][0]["units"][1], unit);
    project.run("--json data").exits(2).ran("").says("is a folder");
}

#[test]
fn select_runs_no_test_and_prints_only_data() {
    let project = Project::recorded();
    project.write("data/rate.txt", "21");
    let plain = project.ekstazi("select -- sh runner.sh");
    assert_eq!(plain.exits(0).ran("").says("runner output").stdout, "Tax\tfile data/rate.txt changed\n");
    let report: Value = serde_json::from_str(&project.ekstazi("select --json -- sh runner.sh").stdout).unwrap();
    assert_eq!(report["scopes"][0]["units"][2]["selected"], true);
    project.run("").ran("Tax");
}

#[test]
fn select_fails_where_it_cannot_know() {
    let project = Project::new();
    project.ekstazi("TMPDIR=/nowhere select -- sh runner.sh").exits(1).ran("").says("TMPDIR");
    project.ekstazi("EKSTAZI_SKIP=1 select -- sh runner.sh").exits(2).ran("").says("EKSTAZI_SKIP");
    project.ekstazi("select -- true").exits(1).says("cannot list the command's tests");
}

#[test]
fn a_test_that_starts_a_process_always_runs_and_gets_one_hint() {
    let project = Project::new();
    project.write("tests/First", "trace use outside process:git");
    project.write("tests/Second", "trace use outside process:git");
    project.run("").exits(0);
    assert_eq!(project.run("").ran("First Second").stderr.matches("stands-for = [\"process:git\"]").count(), 1);
    project.write("ekstazi.toml", "[[inputs]]\nstands-for = [\"process:git\"]\npaths = [\"git.version\"]");
    project.run("").ran("First Second");
    project.run("").ran("");
    project.write("git.version", "3");
    project.run("").ran("First Second");
}

#[test]
fn the_summary_says_why_a_pass_was_not_recorded() {
    let project = Project::new();
    project.write("tests/Half", "trace incomplete Half 'a filter left out a case'");
    project.run("").exits(0).says("3 passed, 1 not recorded").says("Half was not recorded: a filter left out a case");
    project.run("").ran("Half");
}

#[test]
fn long_lists_are_cut_short_unless_verbose() {
    let project = Project::new();
    for number in 10..30 {
        project.write(&format!("tests/T{number}"), "true");
    }
    project.run("").says("23 tests  no record yet").never_mentions("T10");
    for number in 10..30 {
        project.write(&format!("tests/T{number}"), ": edited");
    }
    project.run("--read-only").says("and 10 more; -v shows all").never_mentions("T29");
    project.run("-v").says("T29").says("skipped: nothing that it uses has changed");
}

#[test]
fn control_characters_in_a_name_are_escaped() {
    let project = Project::new();
    project.write("tests/Red\x1b[31m", "true");
    project.ekstazi("select -- sh runner.sh").prints("Red\\u{1b}[31m").never_mentions("\x1b");
    project.run("").says("Red\\u{1b}[31m").never_mentions("\x1b");
    project.ekstazi("why 'Red\x1b[31m'").exits(0).never_mentions("\x1b");
}

#[test]
fn a_hook_under_a_plain_command_makes_its_own_run_and_shares_the_records() {
    let project = Project::recorded();
    project.write("data/rate.txt", "21");
    let mut plain = std::process::Command::new("sh");
    let ours = project.command("");
    plain.arg("runner.sh").current_dir(&project.root).env("EKSTAZI_BINARY", ours.get_program());
    let output = plain.envs(ours.get_envs().filter_map(|(name, value)| Some((name, value?)))).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("Finished 1 passed, 2 skipped"), "{output:?}");
    project.run("").ran("");
    project.assert_no_temporary_folder_is_left();
}

#[test]
fn a_hook_that_breaks_the_protocol_is_told_so() {
    let project = Project::new();
    for (lines, complaint) in [
        ("hello\n", "the first line must be"),
        ("ekstazi-hook\t1\tcobol\n", "unknown adapter `cobol`"),
        ("ekstazi-hook\t1\tgeneric\nunit\tA\n", "its input ended before `select`"),
        ("ekstazi-hook\t1\tgeneric\ncode\ta\t1\ncode\ta\t2\nselect\n", "two values for code a"),
    ] {
        project.write("lines", lines);
        project.ekstazi("run -- sh -c '\"$EKSTAZI_BINARY\" hook < lines'").exits(1).says("warning: ").says(complaint);
    }
    project.ekstazi("hook cobol").exits(2).says("no hook is named cobol");
}
