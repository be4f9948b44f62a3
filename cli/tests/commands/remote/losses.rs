//! A remote that loses what it once had.

use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use ekstazi_base::Checksum;

use super::{ALL, broken_job, job, revoked_elsewhere};
use crate::cache::{Cache, Content};
use crate::project::Project;

fn key(name: &str) -> String {
    format!("/cache/{}", Checksum::of(name))
}

/// The content of a cache with three pushes, of which the one in this slot revokes the pass of `Idle`.
fn failure_in_slot(slot: usize) -> Content {
    let cache = Cache::start();
    let mut jobs = vec![job(&cache.address), job(&cache.address)];
    jobs[0].run("--remote off");
    jobs[1].run("MODE=other --remote off");
    let nightly = broken_job(&cache.address);
    nightly.run("--remote off").exits(1);
    jobs.insert(slot, nightly);
    for job in &jobs {
        job.ekstazi("store push").exits(0);
    }
    cache.state().content.clone()
}

fn cache_without(content: &Content, names: &[String]) -> Cache {
    let cache = Cache::start();
    cache.state().content = content.clone();
    for name in names {
        assert!(cache.state().content.remove(&key(name)).is_some(), "{name}");
    }
    cache
}

#[test]
fn the_index_makes_up_for_an_evicted_slot() {
    for slot in 0..3 {
        let evicted = ["entry", "closed", "claim"].map(|part| format!("{part} {slot}"));
        let cache = cache_without(&failure_in_slot(slot), &evicted);
        broken_job(&cache.address).run("").exits(1).ran("Idle").never_mentions("warning");
    }
}

#[test]
fn a_gap_that_no_index_explains_is_a_loss() {
    let check = |slot| {
        let content = failure_in_slot(slot);
        let [entry, closed] = ["entry", "closed"].map(|part| format!("{part} {slot}"));
        // The first case has no index at all, and the second has lost it.
        for evicted in [[entry.clone(), "index".into(), "indexed".into()], [entry, closed, "index".into()]] {
            let cache = cache_without(&content, &evicted);
            broken_job(&cache.address).run("--read-only").exits(1).ran(ALL).says("an entry is lost");
        }
    };
    thread::scope(|scope| {
        for slot in 0..3 {
            scope.spawn(move || check(slot));
        }
    });
}

#[test]
fn no_single_eviction_hides_a_failure_after_a_prune() {
    let cache = cache_without(&failure_in_slot(1), &[]);
    let long_lived = job(&cache.address);
    long_lived.run("").ran("Idle");
    long_lived.ekstazi("store prune").exits(0);
    broken_job(&cache.address).run("--all").exits(1);
    let content = cache.state().content.clone();
    for evicted in content.keys() {
        cache.state().content = content.clone();
        cache.state().content.remove(evicted);
        broken_job(&cache.address).run("--read-only").exits(1);
    }
}

#[test]
fn the_passes_after_a_loss_count_and_a_prune_ends_the_warning() {
    let cache = cache_without(&failure_in_slot(2), &["entry 2".into(), "index".into()]);
    job(&cache.address).run("").ran(ALL).says("store prune");
    job(&cache.address).run("").ran("");
    job(&cache.address).ekstazi("store prune").exits(0);
    job(&cache.address).run("").ran("").never_mentions("warning");
}

#[test]
fn a_cache_that_never_had_an_index_is_read_in_full() {
    let cache = cache_without(&failure_in_slot(2), &["index".into(), "indexed".into()]);
    broken_job(&cache.address).run("").exits(1).ran("Idle").never_mentions("warning");
}

#[test]
fn a_failure_that_is_gone_from_a_folder_causes_a_full_run() {
    let (_, folder, failure) = revoked_elsewhere();
    fs::remove_file(failure).unwrap();
    broken_job(folder.path().to_str().unwrap()).run("").exits(1).ran(ALL).says("listed but missing");
}

#[test]
fn a_store_gives_its_failure_again_to_a_folder_that_was_restored_from_a_backup() {
    let folder = tempfile::tempdir().unwrap();
    let remote = folder.path().to_str().unwrap();
    let files = || fs::read_dir(remote).unwrap().map(|file| file.unwrap().path()).collect::<Vec<_>>();
    let (nightly, long_lived) = (broken_job(remote), job(remote));
    long_lived.run("");
    let backup = files();
    long_lived.run("MODE=other").ran("Mode");
    nightly.run("--all").exits(1);
    for file in files().iter().filter(|file| !backup.contains(file)) {
        fs::remove_file(file).unwrap();
    }
    long_lived.write("broken", "");
    long_lived.run("--read-only").exits(1).ran(ALL).says("has lost objects");
    nightly.ekstazi("store push").exits(0).never_mentions("nothing");
    broken_job(remote).run("").exits(1).ran("Idle");
}

#[test]
fn a_prune_is_no_loss() {
    let folder = tempfile::tempdir().unwrap();
    let remote = folder.path().to_str().unwrap();
    let long_lived = job(remote);
    long_lived.run("");
    for mode in 1..=2 {
        // Records are dated to the second. A later full run's records then supersede all that the long-lived store has.
        thread::sleep(Duration::from_secs(1));
        job(remote).run("--all");
        job(remote).run(&format!("MODE={mode}")).ran("Mode");
        job(remote).ekstazi("store prune").exits(0);
    }
    long_lived.run("MODE=2").ran("").never_mentions("warning").never_mentions("Pushed");
}

#[test]
fn a_remote_that_was_emptied_and_filled_anew_shows_its_loss_even_after_a_prune() {
    let (long_lived, folder, _) = revoked_elsewhere();
    let remote = folder.path().to_str().unwrap();
    for file in fs::read_dir(remote).unwrap() {
        fs::remove_file(file.unwrap().path()).unwrap();
    }
    thread::sleep(Duration::from_secs(1));
    job(remote).run("--shard 1/3");
    job(remote).run("--shard 2/3");
    job(remote).ekstazi("store prune").exits(0).never_mentions("from 0 objects");
    long_lived.run("").exits(1).ran(ALL).says("has lost objects");
}

/// Runs `action` while the folder is moved away, then discards whatever was created in its place.
fn while_unmounted(folder: &Path, action: impl FnOnce()) {
    let away = folder.with_extension("away");
    fs::rename(folder, &away).unwrap();
    action();
    _ = fs::remove_dir_all(folder);
    fs::rename(away, folder).unwrap();
}

#[test]
fn a_folder_that_is_not_mounted_is_not_made_anew() {
    let scratch = tempfile::tempdir().unwrap();
    let (mount, folder) = (scratch.path().join("mount"), scratch.path().join("mount/records"));
    let remote = folder.to_str().unwrap();
    job(remote).run("").exits(0).says("does not exist; mount it").never_mentions("Pushed");
    fs::create_dir(&mount).unwrap();
    let (long_lived, nightly) = (job(remote), broken_job(remote));
    long_lived.run("").says("is new or is not mounted").never_mentions("warning");
    while_unmounted(&folder, || {
        long_lived.run("MODE=other").ran("Mode Idle Tax").says("cannot pull").says("cannot push");
        nightly.run("--all").exits(1).says("mount it").says("failure was not shared");
        long_lived.ekstazi("clean");
        long_lived.run("").says("cannot pull").says("cannot push");
        assert!(!folder.exists());
    });
    nightly.ekstazi("store push").exits(0);
    broken_job(remote).run("").exits(1).ran("Idle");
}

/// Lets `fail` run a failing job while the remote folder is unmounted. Checks that the failure reaches the real folder
/// with the next push, even though the job's store is gone by then.
fn assert_failure_is_sent_again(fail: impl FnOnce(&str, &Project)) {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("records");
    let remote = folder.to_str().unwrap();
    job(remote).run("");
    let nightly = broken_job(remote);
    while_unmounted(&folder, || fail(remote, &nightly));
    nightly.ekstazi("store push").exits(0).never_mentions("warning");
    broken_job(remote).run("").exits(1).ran("Idle");
}

#[test]
fn a_failure_that_went_to_an_empty_mount_point_is_sent_again() {
    assert_failure_is_sent_again(|remote, nightly| {
        fs::create_dir(remote).unwrap();
        nightly.run("--all").exits(1).says("warning").says("not mounted");
        fs::remove_dir_all(nightly.root.join(".ekstazi")).unwrap();
    });
}

#[test]
fn a_failure_is_sent_again_also_if_another_job_had_filled_the_mount_point() {
    assert_failure_is_sent_again(|remote, nightly| {
        job(remote).run("MODE=other").says("not mounted");
        nightly.run("--all").exits(1).says("Pushed");
        nightly.ekstazi("clean");
    });
}

#[test]
fn store_push_creates_a_new_folder_that_a_red_run_has_not() {
    let scratch = tempfile::tempdir().unwrap();
    let remote = scratch.path().join("records").display().to_string();
    let first = broken_job(&remote);
    first.run("").exits(1).says("store push");
    first.ekstazi("store push").exits(0);
    broken_job(&remote).run("").exits(1).ran("Idle");
}
