//! Shared records, in a folder and in an HTTP cache. The scenarios have S3.

mod losses;
mod outages;
mod s3;
mod secrets;

use std::net::TcpListener;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, thread};

use ekstazi_base::{Checksum, now};
use ekstazi_core::model::{Key, Kind, Scope};
use ekstazi_core::store::{Passes, Store};

use crate::cache::{Cache, reply};
use crate::project::Project;

const ALL: &str = "Idle Mode Tax";

/// A fresh workspace whose settings name the remote.
fn job(remote: &str) -> Project {
    let project = Project::new();
    project.write("ekstazi.toml", format!("remote = {remote:?}"));
    // Nothing traces this file, so it stands for a failure whose cause cannot be seen.
    project.write("tests/Idle", "[ ! -e broken ]");
    project
}

/// Like [`job`], but `Idle` fails.
fn broken_job(remote: &str) -> Project {
    let project = job(remote);
    project.write("broken", "");
    project
}

fn with_each_kind(check: impl Fn(&str)) {
    check(tempfile::tempdir().unwrap().path().join("new folder").to_str().unwrap());
    check(&Cache::start().address);
}

#[test]
fn a_red_nightly_run_keeps_later_jobs_red() {
    with_each_kind(|remote| {
        let long_lived = job(remote);
        long_lived.run("").exits(0).ran(ALL).says("Pushed 3 records");
        job(remote).run("").exits(0).ran("").says("Pulled 3 records").never_mentions("Pushed");
        let (nightly, later) = (job(remote), job(remote));
        for project in [&nightly, &later, &long_lived] {
            project.write("broken", "");
        }
        nightly.run("--all").exits(1);
        later.run("--read-only").exits(1).ran("Idle");
        long_lived.run("").exits(1).ran("Idle");
        job(remote).run("").exits(0).ran("Idle");
        job(remote).run("").exits(0).ran("");
    });
}

#[test]
fn a_read_only_job_pulls_and_writes_nowhere() {
    with_each_kind(|remote| {
        job(remote).run("").ran(ALL);
        for _ in 0..2 {
            let untrusted = job(remote);
            untrusted.write("data/rate.txt", "21");
            untrusted.run("--read-only").exits(0).ran("Tax").never_mentions("Pushed");
            untrusted.ekstazi("EKSTAZI_READ_ONLY=1 store push").exits(2).says("read-only");
            assert!(untrusted.store().is_empty());
        }
    });
}

#[test]
fn eight_pushers_at_once_lose_no_record() {
    with_each_kind(|remote| {
        let jobs: Vec<Project> = (0..8).map(|_| job(remote)).collect();
        for (job, mode) in jobs.iter().zip(0..) {
            job.run(&format!("MODE={mode} --remote off")).ran(ALL);
        }
        thread::scope(|scope| {
            for job in &jobs {
                scope.spawn(|| _ = job.ekstazi("store push").exits(0));
            }
        });
        let fresh = job(remote);
        for mode in 0..8 {
            fresh.run(&format!("MODE={mode}")).ran("");
        }
    });
}

#[test]
fn only_new_records_are_transferred() {
    let cache = Cache::start();
    let (first, second) = (job(&cache.address), job(&cache.address));
    first.run("");
    second.ekstazi("store pull").exits(0).says("Pulled 3 records");
    first.run("MODE=other").ran("Mode").says("Pushed 1 record ");
    second.ekstazi("store pull").says("Pulled 1 record ");
    second.ekstazi("store pull").says("Pulled 0 records");
    second.ekstazi("store push").says("Pushed nothing");
    assert_eq!(cache.state().downloads, 4, "each object is read back once, and pulled once");

    cache.state().content.clear();
    second.run("").ran(ALL).says("lost all its objects").says("Pushed 3 records");
    second.run("").ran("");
}

/// A job that keeps its store, and the folder of a remote whose last object revokes that job's pass of `Idle`.
fn revoked_elsewhere() -> (Project, tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let [long_lived, nightly] = [(); 2].map(|()| job(folder.path().to_str().unwrap()));
    let objects = || fs::read_dir(&folder).unwrap().map(|file| file.unwrap().path());
    long_lived.run("");
    let passes: Vec<_> = objects().collect();
    for project in [&long_lived, &nightly] {
        project.write("broken", "");
    }
    nightly.run("--all").exits(1);
    let failure = objects().find(|path| !passes.contains(path) && path.extension().unwrap() == "dat").unwrap();
    (long_lived, folder, failure)
}

#[test]
fn a_read_only_job_drops_its_own_passes_that_the_remote_has_voided() {
    let (long_lived, folder, failure) = revoked_elsewhere();
    fs::write(failure, "").unwrap();
    job(folder.path().to_str().unwrap()).ekstazi("store prune").exits(0);
    long_lived.run("--read-only").exits(1).ran(ALL);
}

#[test]
fn an_emptied_remote_still_causes_a_full_run_after_a_command_that_runs_no_test() {
    let (long_lived, folder, _) = revoked_elsewhere();
    for file in fs::read_dir(&folder).unwrap() {
        fs::remove_file(file.unwrap().path()).unwrap();
    }
    long_lived.ekstazi("select -- sh runner.sh").says("lost all its objects");
    long_lived.run("").exits(1).ran(ALL);
}

#[test]
fn a_part_of_a_pull_leaves_no_pass_that_the_rest_revokes() {
    let (_, folder, failure) = revoked_elsewhere();
    let (fresh, bytes) = (job(folder.path().to_str().unwrap()), fs::read(&failure).unwrap());
    fresh.write("broken", "");
    fs::write(&failure, "").unwrap();
    fresh.ekstazi("store pull").exits(1);
    fresh.run("--remote off --read-only").exits(1);
    fs::write(&failure, bytes).unwrap();
    fresh.run("").exits(1).ran("Idle");
}

#[test]
fn a_remote_that_is_down_or_slow_gives_a_warning_and_a_full_run() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let project = Project::recorded();
    let slow = format!("EKSTAZI_REMOTE_TIMEOUT=300ms --remote http://{}/", silent.local_addr().unwrap());
    project.run(&slow).exits(0).ran(ALL).says("warning: cannot pull").says("warning: cannot push");
    project.run("--remote runner.sh").exits(0).ran(ALL).says("Not a directory");
    project.ekstazi("store pull --remote runner.sh").exits(1);
    project.run("").ran("");
}

#[test]
fn a_corrupt_object_voids_the_passes_before_it_until_they_are_made_again() {
    let folder = tempfile::tempdir().unwrap();
    let remote = folder.path().to_str().unwrap();
    let long_lived = job(remote);
    long_lived.run("");
    job(remote).run("MODE=other").ran("Mode");
    let objects = || fs::read_dir(remote).unwrap().map(|file| file.unwrap().path());
    fs::write(objects().min_by_key(|path| path.metadata().unwrap().len()).unwrap(), "EKZ").unwrap();
    thread::sleep(Duration::from_secs(1));
    long_lived.run("").exits(0).ran(ALL).says("is damaged").says("store prune");
    job(remote).run("").ran("").says("is damaged");
    long_lived.ekstazi("store prune").exits(0).says("from 3 objects");
    job(remote).run("").ran("").never_mentions("warning");
    assert_eq!(objects().count(), 1);
}

#[test]
fn a_failure_outlives_damage_on_either_side() {
    let (long_lived, folder, failure) = revoked_elsewhere();
    let nightly = job(folder.path().to_str().unwrap());
    nightly.write("broken", "");
    nightly.ekstazi("store pull").exits(0);
    fs::write(nightly.stored("records.dat"), "").unwrap();
    nightly.run("--read-only").exits(1);
    nightly.ekstazi("store pull").exits(0);
    nightly.run("--read-only").ran("Idle").says("failed last time");

    fs::write(failure, "").unwrap();
    job(folder.path().to_str().unwrap()).ekstazi("store prune").exits(0);
    long_lived.run("").exits(1).never_mentions("warning");
}

#[test]
fn credentials_are_never_shown_and_follow_no_redirect() {
    let (cache, elsewhere, project) = (Cache::start(), Cache::start(), Project::new());
    let with_login = format!("EKSTAZI_REMOTE={}", cache.address.replace("//", "//ci:hunter2%40=@"));
    project.run(&with_login).says("Pushed").never_mentions("hunter2");
    assert_eq!(cache.state().authorizations.last().unwrap(), "Basic Y2k6aHVudGVyMkA9");

    let moved = format!("307 Moved\r\nlocation: {}", elsewhere.address);
    cache.fail(move |_, _| reply(&moved, ""));
    let proxy = elsewhere.address.trim_end_matches("/cache");
    let with_token = format!("EKSTAZI_REMOTE_TOKEN=hunter2 HTTP_PROXY={proxy} --remote {}", cache.address);
    project.run(&with_token).exits(0).says("redirects are not followed").never_mentions("hunter2");
    assert_eq!(cache.state().authorizations.last().unwrap(), "Bearer hunter2");
    assert!(elsewhere.state().authorizations.is_empty() && elsewhere.state().content.is_empty());
    project.run("--remote ftp://ci:hunter2@127.0.0.1/").exits(2).says("unknown scheme").never_mentions("hunter2");
    assert!(project.store().iter().all(|(_, bytes)| !bytes.windows(7).any(|word| word == b"hunter2")));
}

#[test]
fn a_record_from_elsewhere_is_only_data() {
    let (folder, hostile) = (tempfile::tempdir().unwrap(), Project::new());
    let keys = ["/dev/zero", "../pipe", "$(touch ran)"].map(|name| (Key::new(Kind::File, name), Checksum::ABSENT));
    let passes = Passes { dependencies: keys.into(), units: vec![("Tax".into(), u64::MAX, vec![0, 1, 2])] };
    for scope in [Scope::new("..", "../../escaped", "/tmp"), Scope::new("shell", "app", "test")] {
        Store::at(hostile.root.join(".ekstazi")).update(&scope, |records| records.add(&passes, now(), 1)).unwrap();
    }
    hostile.ekstazi(&format!("store push --remote {}", folder.path().display())).exits(0);
    let project = job(folder.path().to_str().unwrap());
    assert!(std::process::Command::new("mkfifo").arg(project.root.join("../pipe")).status().unwrap().success());
    project.run("").exits(0).says("Pulled 2 records").never_mentions("warning");
    let files = walkdir::WalkDir::new(project.scratch.path()).into_iter().flatten();
    assert!(files.into_iter().all(|file| file.file_name() != "escaped" && !file.path().ends_with("café app/ran")));
}

#[test]
fn pruning_bounds_the_size_and_keeps_failures() {
    with_each_kind(|remote| {
        let project = job(remote);
        for mode in 0..6 {
            project.run(&format!("MODE={mode}"));
        }
        // Records are dated to the second.
        thread::sleep(Duration::from_secs(1));
        project.write("broken", "");
        project.run("MODE=5 --all").exits(1);
        project.ekstazi("store prune").exits(0).says("from 7 objects");
        job(remote).run("MODE=0 --read-only").ran("Idle");
        project.ekstazi("store prune --max-size 700B").exits(0).says("from 1 object");
        assert!(project.store().iter().filter(|(it, _)| it.ends_with("records.dat")).all(|(_, it)| it.len() <= 700));
        job(remote).run("MODE=5 --read-only").ran("Idle").says("failed last time");
        job(remote).run("MODE=0 --read-only").ran("Idle Mode");
    });
}

#[test]
fn merging_joins_the_stores_of_jobs_or_none_of_them() {
    let [first, second, last] = [(); 3].map(|()| Project::new());
    first.run("--shard 1/2");
    second.run("--shard 2/2");
    let merge = format!("store merge '{}' '{}'", first.root.display(), second.root.join(".ekstazi").display());
    last.ekstazi(&merge).exits(0).says("Merged 3 records from 2 stores");
    last.run("").ran("");
    last.ekstazi("clean");
    fs::write(second.stored("records.dat"), "").unwrap();
    last.ekstazi(&merge).exits(1).says("nothing was merged");
    last.ekstazi("store merge absent").exits(2);
    assert!(last.store().is_empty());
}
