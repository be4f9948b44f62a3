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
    jobs.iter().for_each(|job| _ = job.ekstazi("store push").exits(0));
    cache.state().content.clone()
}

fn cache_without(content: &Content, names: &[String]) -> Cache {
    let cache = Cache::start();
    cache.state().content = content.clone();
    names.iter().for_each(|name| assert!(cache.state().content.remove(&key(name)).is_some(), "{name}"));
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
        // The first is a remote of the release that had no index.
        for evicted in [[entry.clone(), "index".into(), "indexed".into()], [entry, closed, "index".into()]] {
            let cache = cache_without(&content, &evicted);
            broken_job(&cache.address).run("--read-only").exits(1).ran(ALL).says("an entry is lost");
        }
    };
    thread::scope(|scope| (0..3).for_each(|slot| _ = scope.spawn(move || check(slot))));
}

#[test]
fn no_single_eviction_hides_a_failure_after_a_prune() {
    let cache = cache_without(&failure_in_slot(1), &[]);
    let lasting = job(&cache.address);
    lasting.run("").ran("Idle");
    lasting.ekstazi("store prune").exits(0);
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
fn a_cache_of_the_release_without_an_index_opens_whole() {
    let cache = cache_without(&failure_in_slot(2), &["index".into(), "indexed".into()]);
    broken_job(&cache.address).run("").exits(1).ran("Idle").never_mentions("warning");
}

#[test]
fn a_failure_that_is_gone_from_a_folder_leaves_a_doubt() {
    let (_, folder, failure) = revoked_elsewhere();
    fs::remove_file(failure).unwrap();
    broken_job(folder.path().to_str().unwrap()).run("").exits(1).ran(ALL).says("listed and missing");
}

#[test]
fn a_store_gives_its_failure_again_to_a_folder_that_was_restored_from_a_backup() {
    let folder = tempfile::tempdir().unwrap();
    let remote = folder.path().to_str().unwrap();
    let files = || fs::read_dir(remote).unwrap().map(|file| file.unwrap().path()).collect::<Vec<_>>();
    let (nightly, lasting) = (broken_job(remote), job(remote));
    lasting.run("");
    let backup = files();
    lasting.run("MODE=other").ran("Mode");
    nightly.run("--all").exits(1);
    files().iter().filter(|file| !backup.contains(file)).for_each(|file| fs::remove_file(file).unwrap());
    lasting.write("broken", "");
    lasting.run("--read-only").exits(1).ran(ALL).says("has lost objects");
    nightly.ekstazi("store push").exits(0).never_mentions("nothing");
    broken_job(remote).run("").exits(1).ran("Idle");
}

#[test]
fn a_prune_is_no_loss() {
    let folder = tempfile::tempdir().unwrap();
    let remote = folder.path().to_str().unwrap();
    let lasting = job(remote);
    lasting.run("");
    for mode in 1..=2 {
        // Records are dated to the second, and those of a full run then replace all that the lasting store knows.
        thread::sleep(Duration::from_secs(1));
        job(remote).run("--all");
        job(remote).run(&format!("MODE={mode}")).ran("Mode");
        job(remote).ekstazi("store prune").exits(0);
    }
    lasting.run("MODE=2").ran("").never_mentions("warning").never_mentions("Pushed");
}

#[test]
fn a_remote_that_was_emptied_and_filled_anew_shows_its_loss_even_after_a_prune() {
    let (lasting, folder, _) = revoked_elsewhere();
    let remote = folder.path().to_str().unwrap();
    fs::read_dir(remote).unwrap().for_each(|file| fs::remove_file(file.unwrap().path()).unwrap());
    thread::sleep(Duration::from_secs(1));
    job(remote).run("--shard 1/3");
    job(remote).run("--shard 2/3");
    job(remote).ekstazi("store prune").exits(0).never_mentions("from 0 objects");
    lasting.run("").exits(1).ran(ALL).says("has lost objects");
}

/// Does something while a folder is not there, and drops whatever then stands in its place.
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
    let (lasting, nightly) = (job(remote), broken_job(remote));
    lasting.run("").says("is new or is not mounted").never_mentions("warning");
    while_unmounted(&folder, || {
        lasting.run("MODE=other").ran("Mode Idle Tax").says("cannot pull").says("cannot push");
        nightly.run("--all").exits(1).says("mount it").says("failure was not shared");
        lasting.ekstazi("clean");
        lasting.run("").says("cannot pull").says("cannot push");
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
