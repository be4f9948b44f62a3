//! `replay` and `mutate`, over a repository whose tests `runner.sh` runs.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::project::Project;

/// A fake build that fails to compile if a source contains `REFUSED`.
const BUILD: &str = "sh -c 'grep -rqs REFUSED src && exit 1; sh runner.sh'";

pub fn repository() -> Project {
    let project = Project::new();
    fs::remove_dir_all(project.root.join(".git")).unwrap();
    git(&project, "init -q");
    project
}

pub fn git(project: &Project, words: &str) -> String {
    let mut command = Command::new("git");
    command.args(["-c", "user.name=test", "-c", "user.email=test@example.org"]).args(words.split(' '));
    let output = command.current_dir(&project.root).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

pub fn commit(project: &Project, path: &str, content: &str) {
    project.write(path, content);
    git(project, "add -A");
    git(project, "commit -qm <b>edit");
}

fn figures(project: &Project, file: &str) -> Value {
    serde_json::from_slice(&fs::read(project.root.join(file)).unwrap()).unwrap()
}

fn column(rows: &Value, field: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

#[test]
fn a_replay_counts_what_was_run_and_skips_what_does_not_build() {
    let project = repository();
    commit(&project, "src/a", "REFUSED");
    commit(&project, "src/a", "");
    commit(&project, "data/rate.txt", "21");
    commit(&project, "src/a", "REFUSED");
    commit(&project, "src/a", "");
    commit(&project, "data/rate.txt", "broken");
    let other = "--against 'echo other >> $RAN'";
    let ran = project.ekstazi(&format!("replay --commits 6 {other} -- {BUILD}"));
    ran.exits(0).says("6/6").prints("ekstazi ran 22.2% of the tests").prints("0 of 1 failing test missed");
    ran.prints("other 1 passed at 1 commit where the build without ekstazi did not");

    let figures = figures(&project, "ekstazi-replay.json");
    assert_eq!(column(&figures["commits"], "tests_run"), json!([1, 0, 1]));
    assert_eq!(column(&figures["commits"], "end"), json!(["green", "green", "red"]));
    assert_eq!(figures["skipped"].as_array().unwrap().len(), 2);
    let ms = |field: &str| figures["totals"][field].as_u64().unwrap();
    assert_eq!(ms("analysis_ms") + ms("instrumentation_ms") + ms("execution_ms"), ms("ms"));
    let plot = fs::read_to_string(project.root.join("ekstazi-replay.svg")).unwrap();
    assert!(plot.matches("<circle").count() == 4 && !plot.contains("<b>"), "{plot}");

    assert_eq!(git(&project, "status --porcelain --ignored"), "?? ekstazi-replay.json\n?? ekstazi-replay.svg\n");
    assert_eq!(fs::read_dir(project.scratch.path().join("cache/trials")).unwrap().count(), 0);
}

#[test]
fn a_replay_names_a_miss_and_uses_the_current_settings_and_the_options_of_run() {
    let project = repository();
    commit(&project, "tests/Unseen", "! grep -qs broken data/unseen");
    commit(&project, "data/unseen", "broken");
    let ran = project.ekstazi("replay --commits 2 -- sh runner.sh");
    ran.exits(1).prints("Unseen in app (test)").prints("the build passed with ekstazi, but not without it");

    project.write("ekstazi.toml", "always-run = ['Unseen', 'Idle']");
    project.ekstazi("replay --commits 2 -- sh runner.sh").exits(0).prints("ran 50.0% of the tests");
    project.ekstazi("replay --commits 2 --budget 1% -- sh runner.sh").exits(0).prints("ran 25.0% of the tests");
}

#[test]
fn an_interrupted_replay_goes_on_as_if_its_last_step_had_not_begun() {
    let project = repository();
    commit(&project, "data/rate.txt", "21");
    commit(&project, "data/rate.txt", "22");
    // The last selection waits once, after its records are written.
    project.write("../pause", "");
    let script = r#"sh runner.sh; p=${RAN%/*}; if [ -n "$EKSTAZI_RUN" -a -e $p/pause ] && grep -q 22 data/rate.txt; then
        mv $p/pause $p/paused; sleep 60; fi"#;
    let words = format!("replay --commits 2 -- sh -c '{script}'");
    let mut child = project.command(&words).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !project.scratch.path().join("paused").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(20));
    }
    project.ekstazi(&words).exits(1).says("running already");
    // Not SIGINT, which a job in the background inherits as ignored.
    assert!(Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap().success());
    assert!(!child.wait().unwrap().success());
    project.ekstazi(&words).exits(0).says("Resuming").ran("Tax").prints("ran 33.3% of the tests");
}

#[test]
fn a_trial_says_what_it_lacks() {
    let project = Project::new();
    project.ekstazi("replay --commits 2 -- true").exits(2).says("needs a git repository");
    let project = repository();
    commit(&project, "src/a", "");
    project.ekstazi("replay --commits 2 -- true").exits(2).says("only one commit");
    project.ekstazi("replay --commits 1 -- true").exits(2).says("--commits");
    project.ekstazi("replay --commits 2 --to nowhere -- true").exits(2).says("`nowhere` names no commit");
    project.ekstazi("mutate --mutants 1 -- true").exits(2).says("place for a fault");
    commit(&project, "src/A.java", "class A { int f() { return 1; } }");
    project.ekstazi("replay --commits 2 --read-only -- true").exits(2).says("--read-only");
    for trial in ["replay --commits 2", "mutate --mutants 1"] {
        project.ekstazi(&format!("{trial} -- sh -c 'echo no compiler; exit 1'")).exits(1).says("no compiler");
    }
}

#[test]
fn mutants_are_told_apart_and_one_that_hangs_leaves_no_process() {
    let project = repository();
    for name in ["Killed", "Unseen", "Survives", "Hangs", "Refused"] {
        project.write(&format!("src/{name}.java"), "class A { boolean f() { return true; } }");
    }
    project.write("tests/Killed", "ms=50; text src/Killed.java | grep -q true");
    project.write("tests/Unseen", "grep -q true src/Unseen.java");
    project.write(
        "tests/Hangs",
        "text src/Hangs.java | grep -q true || sh -c 'trap \"\" TERM; echo $$ > $RAN.pid; exec sleep 60'",
    );
    commit(&project, "tests/Red", "[ ! -e data/red ]");
    let build = "sh -c 'grep -q true src/Refused.java && sh runner.sh'";
    let ran = project.ekstazi(&format!("mutate --mutants 9 --timeout 4s -- {build}"));
    ran.exits(1).says("only 5 faults").prints("2 killed, 1 survived, 1 hung, 0 broke the build, 1 did not build");
    ran.prints("1 of 2 failing tests missed").prints("Missed with src/Unseen.java:1 true to false: Unseen in app");
    ran.prints("50.0% of the faulty builds were found within 1% of");

    let sleeper = fs::read_to_string(project.scratch.path().join("ran.pid")).unwrap();
    let state = Command::new("ps").args(["-o", "stat=", "-p", sleeper.trim()]).output().unwrap().stdout;
    assert!(state.is_empty() || state.starts_with(b"Z"));
    assert_eq!(git(&project, "status --porcelain"), "?? ekstazi-mutate.json\n");

    project.ekstazi("mutate --mutants 1 --timeout 1s -- sleep 30").exits(1).says("it took too long; see --timeout");

    // A test that fails anyway kills nothing.
    commit(&project, "data/red", "");
    let ran = project.ekstazi("mutate --mutants 2 --only src/Killed.java --only '**/Surv*' -- sh runner.sh");
    ran.exits(0).says("1 test failed without an injected fault").prints("1 killed, 1 survived");
}

#[test]
fn a_trial_stays_out_of_the_users_checkout_and_output() {
    let project = repository();
    commit(&project, "data/rate.txt", "21");
    commit(&project, "data/rate.txt", "22");
    let absolute = format!("replay --commits 2 -- sh '{}/runner.sh'", project.root.display());
    project.ekstazi(&absolute).exits(2).says("use a relative path");
    project.ekstazi("mutate --mutants 1 -- mvn install").exits(2).says("`install` would publish");
    project.ekstazi("mutate --mutants 1 -- gradle :app:publishToMavenLocal").exits(2).says("would publish");

    project.write("../.cargo/config.toml", "build.target-dir = 'everyones'");
    let command = r#"sh -c '[ "$CARGO_TARGET_DIR" = "$PWD/target" ] && sh runner.sh'"#;
    project.ekstazi(&format!("replay --commits 2 -- {command}")).exits(0);
}

#[test]
fn a_seed_draws_the_same_mutants_and_a_greater_count_adds_to_them() {
    let project = repository();
    commit(&project, "src/a.rs", &"fn f() -> u8 { 1 + 2 }\n".repeat(30));
    let lines = |options: &str| {
        project.ekstazi(&format!("mutate {options} -- sh runner.sh")).exits(0);
        column(&figures(&project, "ekstazi-mutate.json")["mutants"], "line").as_array().unwrap().clone()
    };
    let first = lines("--mutants 3 --seed 5");
    assert_eq!(first, lines("--mutants 4 --seed 5")[..3]);
    assert_ne!(first, lines("--mutants 3 --seed 6"));
}

#[test]
fn a_clone_has_the_users_remote_branches_and_no_remote() {
    let project = repository();
    commit(&project, "data/rate.txt", "21");
    commit(&project, "data/rate.txt", "22");
    git(&project, "remote add origin https://user:password@example.org/shop");
    git(&project, "update-ref refs/remotes/origin/release HEAD~1");
    let command = r#"sh -c '[ -z "$(git remote)" ] && git rev-parse origin/release && sh runner.sh'"#;
    project.ekstazi(&format!("replay --commits 2 -- {command}")).exits(0);
}

#[test]
fn trials_and_diffs_work_in_partial_and_shallow_clones_and_in_work_trees() {
    for options in ["--filter=blob:none", "--filter=tree:0", "--filter=blob:none --depth=3", "--depth=3"] {
        let mut project = repository();
        for version in 0..4 {
            project.write("data/rate.txt", format!("2{version}"));
            commit(&project, "src/a.rs", &format!("fn f() -> u8 {{ 1 + {version} }}"));
        }
        git(&project, "config uploadpack.allowFilter true");
        git(&project, &format!("clone -q --no-local {options} . ../partial"));
        git(&project, "-C ../partial worktree add -q --detach ../tree");
        project.root.set_file_name("tree");
        let ran = project.ekstazi("mutate --mutants 1 --since HEAD~1 --keep -- sh runner.sh");
        let kept = fs::read_dir(project.scratch.path().join("cache/trials")).unwrap().next().unwrap().unwrap();
        ran.exits(0).never_mentions("warning");
        for file in fs::read_dir(kept.path().join("steps")).unwrap() {
            assert!(!fs::read_to_string(file.unwrap().path()).unwrap().contains("git failed"));
        }
        project.run("--since HEAD~2 --read-only").exits(0).never_mentions("warning");
        project.ekstazi("replay --commits 3 -- sh runner.sh").exits(0).prints("ekstazi ran 33.3% of the tests");
    }
}

#[test]
fn a_trial_that_nobody_has_resumed_for_a_month_is_removed() {
    let project = repository();
    commit(&project, "data/rate.txt", "21");
    commit(&project, "data/rate.txt", "22");
    let trials = project.scratch.path().join("cache/trials");
    for (name, days) in [("abandoned", 31), ("wanted", 31), ("recent", 1)] {
        fs::create_dir_all(trials.join(name)).unwrap();
        let lock = fs::File::create(trials.join(name).join("lock")).unwrap();
        lock.set_modified(std::time::SystemTime::now() - Duration::from_secs(days * 86_400)).unwrap();
    }
    fs::write(trials.join("wanted/kept"), "").unwrap();
    project.ekstazi("replay --commits 2 -- sh runner.sh").exits(0);
    assert_eq!(["abandoned", "wanted", "recent"].map(|name| trials.join(name).exists()), [false, true, true]);
}
