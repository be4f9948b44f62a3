//! Stores that cannot be written, that are only read, or that another process holds.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::faults::{limit_file_size, status_under};
use crate::project::Project;

/// `Idle` has passed, and now fails for a reason that nothing traces.
fn with_unseen_failure() -> Project {
    let project = Project::new();
    project.write("tests/Idle", "[ ! -e broken ]");
    project.run("").exits(0);
    project.write("broken", "");
    project
}

#[track_caller]
fn assert_is_remembered_until_it_passes(project: &Project, options: &str) {
    project.run(options).exits(1).ran("Idle");
    fs::remove_file(project.root.join("broken")).unwrap();
    project.run(options).exits(0).ran("Idle");
    project.run(options).exits(0).ran("");
}

/// Runs the tests while the store's permissions forbid writing, and gives the status and the tests that ran.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "root would write all the same")]
fn run_without_permission(project: &Project, options: &str) -> (Option<i32>, String) {
    const CAP_DAC_OVERRIDE: libc::c_ulong = 1;
    let chmod =
        |mode| Command::new("chmod").args(["-R", mode, ".ekstazi"]).current_dir(&project.root).status().unwrap();
    let (before, log) = (project.store(), project.scratch.path().join("ran"));
    assert!(chmod("a-w").success());
    fs::write(&log, "").unwrap();
    // SAFETY: the call takes no pointer. It fails for other users than root, who need none.
    let as_user = || _ = unsafe { libc::prctl(libc::PR_CAPBSET_DROP, CAP_DAC_OVERRIDE) };
    let status = status_under(project.command(&format!("run --no-order {options} -- sh runner.sh")), as_user);
    assert!(chmod("u+w").success() && project.store() == before);
    (status, fs::read_to_string(log).unwrap())
}

#[cfg(target_os = "linux")]
#[test]
fn a_store_that_cannot_be_written_skips_nothing_and_forgets_no_failure() {
    let project = with_unseen_failure();
    assert_eq!(run_without_permission(&project, "--read-only"), (Some(0), String::new()));
    assert_eq!(run_without_permission(&project, ""), (Some(1), "Idle\nMode\nTax\n".to_owned()));
    assert_is_remembered_until_it_passes(&project, "");
}

#[cfg(target_os = "linux")]
#[test]
fn a_failure_that_the_store_does_not_take_reaches_the_remote() {
    let project = with_unseen_failure();
    project.ekstazi("store push --remote ../remote").exits(0);
    assert_eq!(run_without_permission(&project, "--remote ../remote").0, Some(1));
    project.run("EKSTAZI_CACHE_DIR=../other-cache --store ../other-store --remote ../remote").exits(1).ran("Idle");
}

#[test]
fn a_disk_that_fills_up_before_the_records_are_saved_forgets_no_failure() {
    let project = with_unseen_failure();
    // Long names make the records the largest file of a run.
    project.write("tests/Long", "for n in $(seq 30); do variable $(printf %0100d $n$MODE); done; variable MODE");
    for mode in 1..8 {
        project.run(&format!("MODE={mode}")).exits(0);
    }
    project.write("tests/Long", "true");
    project.run("").exits(0);
    let (path, records) = (project.stored("records.dat"), fs::read(project.stored("records.dat")).unwrap());
    let limit = records.len() as u64 / 2;
    let status = status_under(project.command("run --all -- sh runner.sh"), move || limit_file_size(limit));
    assert_eq!((status, fs::read(path).unwrap()), (Some(1), records));
    assert_is_remembered_until_it_passes(&project, "EKSTAZI_CACHE_DIR=../other-cache");
}

#[cfg(target_os = "linux")]
#[test]
fn a_noted_failure_is_pushed_and_merged_and_outlasts_pruning() {
    let project = with_unseen_failure();
    assert_eq!(run_without_permission(&project, "").0, Some(1));
    let elsewhere = |options: &str| project.run(&format!("EKSTAZI_CACHE_DIR=../other-cache {options}"));
    project.ekstazi("store push --remote ../remote").exits(0);
    elsewhere("--store ../pulled --remote ../remote").exits(1).ran("Idle");
    project.ekstazi("--store ../merged store merge .").exits(0);
    elsewhere("--store ../merged").exits(1).ran("Idle");
    project.ekstazi("store prune").exits(0);
    assert_is_remembered_until_it_passes(&project, "EKSTAZI_CACHE_DIR=../other-cache");
}

#[test]
fn a_failure_under_read_only_is_remembered_outside_the_store() {
    let project = with_unseen_failure();
    let before = project.store();
    project.run("--read-only --all").exits(1);
    assert_is_remembered_until_it_passes(&project, "--read-only");
    assert_eq!(project.store(), before);
}

#[test]
fn a_wait_for_a_lock_is_announced() {
    let project = Project::recorded();
    let lock = File::open(project.stored("lock.dat")).unwrap();
    lock.lock().unwrap();
    let mut command = project.command("run --all -- sh runner.sh");
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let (sender, lines) = std::sync::mpsc::channel();
    let output = BufReader::new(child.stderr.take().unwrap());
    std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())).is_ok());
    let next_line = || lines.recv_timeout(std::time::Duration::from_secs(60)).ok();
    let announcement = std::iter::from_fn(next_line).find(|line| line.contains("Waiting"));
    drop(lock);
    assert!(child.wait().unwrap().success());
    assert!(announcement.unwrap().ends_with("lock.dat"));
}
