//! What runs do to the store, and what a store in a bad state does to runs.

use std::fs;
use std::process::Stdio;

use ekstazi_base::envelope::Format;

use crate::project::Project;

#[test]
fn read_only_selects_and_writes_nothing() {
    let project = Project::new();
    project.run("--read-only").ran("Idle Mode Tax");
    assert!(!project.root.join(".ekstazi").exists());
    project.run("").exits(0);
    let before = project.store();
    project.run("MODE=new --read-only").ran("Mode");
    project.ekstazi("EKSTAZI_READ_ONLY=1 clean").exits(2).says("read-only");
    assert_eq!(project.store(), before);
}

#[test]
fn a_damaged_store_leads_to_a_full_run_that_replaces_it() {
    let project = Project::recorded();
    for (path, bytes) in project.store() {
        fs::write(path, &bytes[..bytes.len() / 2]).unwrap();
    }
    project.ekstazi("status").exits(1).says("is damaged").says("ekstazi clean");
    project.ekstazi("doctor").exits(1).prints("is damaged");
    project.run("").exits(0).ran("Idle Mode Tax").says("warning: ").says("is damaged");
    project.run("").ran("");
    project.ekstazi("doctor").exits(0);
}

#[test]
fn a_newer_format_is_never_overwritten() {
    let project = Project::recorded();
    let path = project.stored("records.dat");
    Format::new(*b"EKZ\0recs", 999).write(&path, &"from a later release").unwrap();
    let before = fs::read(&path).unwrap();
    project.run("").exits(0).ran("Idle Mode Tax").says("upgrade ekstazi");
    assert_eq!(fs::read(&path).unwrap(), before);
    project.ekstazi("doctor").exits(1).prints("upgrade ekstazi");
}

#[test]
fn our_own_failure_is_a_warning_and_a_full_run() {
    let project = Project::recorded();
    project.run("--store data/rate.txt").exits(0).ran("Idle Mode Tax").says("warning: ");
    project.run("TMPDIR=/nowhere MODE=broken").exits(1).ran("Idle Mode Tax").says("warning: ").says("every test runs");
}

#[test]
fn a_file_beside_the_records_is_still_an_input_and_survives_clean() {
    let project = Project::new();
    project.run("--store data").exits(0);
    project.write("data/rate.txt", "broken");
    project.run("--store data").exits(1).ran("Tax");
    project.ekstazi("--store data clean").exits(0);
    let left: Vec<_> =
        fs::read_dir(project.root.join("data")).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(left, ["rate.txt"]);
}

#[test]
fn clean_forgets_everything() {
    let project = Project::recorded();
    project.ekstazi("-C tests clean").exits(0).says("Removed");
    assert!(!project.root.join(".ekstazi").exists());
    project.ekstazi("clean").exits(0).says("no records");
    project.run("").ran("Idle Mode Tax");
}

#[test]
fn a_secret_is_tracked_and_appears_nowhere() {
    let project = Project::new();
    project.write("tests/Login", "variable API_TOKEN > /dev/null");
    project.run("API_TOKEN=made-up-1").never_mentions("made-up");
    project.run("API_TOKEN=made-up-1").ran("");
    project.run("API_TOKEN=made-up-2 -v --json .ekstazi/out.json").ran("Login").never_mentions("made-up");
    project.ekstazi("-v why Login").prints("variable API_TOKEN").never_mentions("made-up");
    let guessable = ekstazi_base::Checksum::of("made-up-2");
    for (path, bytes) in project.store() {
        for leak in [b"made-up".as_slice(), guessable.as_bytes()] {
            assert!(!bytes.windows(leak.len()).any(|window| window == leak), "{}", path.display());
        }
    }
}

#[test]
fn runs_at_the_same_time_lose_no_record() {
    let project = Project::new();
    // Each run waits here until all four have selected their tests.
    project.write("tests/Idle", "touch ../waits-$MODE; until [ $(ls ../waits-* | wc -l) = 4 ]; do sleep 0.02; done");
    let start = |mode| project.command(&format!("MODE={mode} -q run -- sh runner.sh")).stdout(Stdio::null()).spawn();
    for run in [1, 2, 3, 4].map(start) {
        assert!(run.unwrap().wait().unwrap().success());
    }
    for mode in 1..=4 {
        project.run(&format!("MODE={mode}")).exits(0).ran("");
    }
}
