//! A remote that refuses, drops or hides what is pushed.

use std::collections::BTreeMap;
use std::fs;

use ekstazi_base::Checksum;

use super::{ALL, broken_job, job};
use crate::cache::{Cache, Reply, answer, reply};

const SHORT: &str = "EKSTAZI_REMOTE_TIMEOUT=2s";

/// A cache that holds a pass of each test.
fn recorded() -> Cache {
    let cache = Cache::start();
    job(&cache.address).run("").ran(ALL).says("Pushed");
    cache
}

#[test]
fn a_push_outlasts_each_kind_of_refusal() {
    let cache = recorded();
    let mut refusals = ["500 x", "502 x", "503 x", "504 x", "429 x", "408 x", ""].into_iter();
    cache.fail(move |request, _| if request.method == "PUT" { reply(refusals.next()?, "") } else { None });
    broken_job(&cache.address).run("--all").exits(1).says("Pushed").never_mentions("warning");
    broken_job(&cache.address).run("").exits(1).ran("Idle");
}

#[test]
fn a_pause_that_the_limit_does_not_allow_ends_the_tries() {
    let cache = Cache::start();
    cache.fail(|_, _| reply("429 Slow\r\nretry-after: 3600", ""));
    job(&cache.address).ekstazi("store pull").exits(1).says("429").says("a pause of 3600s");
    assert_eq!(cache.state().requests.len(), 1);
}

#[test]
fn a_failure_that_could_not_be_pushed_goes_with_a_later_push_even_from_a_new_workspace() {
    let cache = recorded();
    let nightly = broken_job(&cache.address);
    cache.fail(|request, _| if request.method == "PUT" { reply("503 Busy", "") } else { None });
    nightly.run(&format!("{SHORT} --all")).exits(1).says("503").says("failure was not shared").says("store push");
    cache.recover();
    fs::remove_dir_all(nightly.root.join(".ekstazi")).unwrap();
    nightly.run("--read-only").exits(1).ran("Idle");
    nightly.ekstazi("store push").exits(0).never_mentions("nothing");
    broken_job(&cache.address).run("").exits(1).ran("Idle");
    nightly.ekstazi("clean");
    nightly.ekstazi("store push").says("Pushed nothing");
}

#[test]
fn a_run_that_could_not_be_recorded_is_kept_like_a_failure() {
    let cache = recorded();
    let nightly = job(&cache.address);
    nightly.write("tests/Idle", "trace incomplete Idle crashed");
    cache.fail(|request, _| if request.method == "PUT" { reply("403 No", "") } else { None });
    nightly.run("").ran("Idle").says("failure was not shared");
    cache.recover();
    nightly.ekstazi("clean");
    nightly.ekstazi("store push").exits(0);
    job(&cache.address).run("").ran("Idle").says("crashed");
}

#[test]
fn a_push_that_breaks_off_after_its_slot_is_closed_is_noticed() {
    // The first write only claims the slot, which readers do not see.
    for allowed in 2..=4 {
        let (cache, mut writes) = (recorded(), 0);
        cache.fail(move |request, _| {
            writes += usize::from(request.method == "PUT");
            if request.method == "PUT" && writes > allowed { reply("403 No", "") } else { None }
        });
        broken_job(&cache.address).run("--all").exits(1).says("failure was not shared").says("anonymous");
        broken_job(&cache.address).run("--read-only").exits(1).says("cannot pull all");
    }
}

#[test]
fn a_write_that_is_accepted_and_dropped_is_made_again() {
    for dropped in 1..=6 {
        let (cache, mut writes) = (recorded(), 0);
        cache.fail(move |request, _| {
            writes += usize::from(request.method == "PUT");
            if request.method == "PUT" && writes == dropped { reply("200 OK", "") } else { None }
        });
        broken_job(&cache.address).run("--all").exits(1).says("Pushed");
        broken_job(&cache.address).run("").exits(1).ran("Idle").never_mentions("warning");
    }
    let cache = Cache::start();
    cache.fail(|request, _| if request.method == "PUT" { reply("200 OK", "") } else { None });
    job(&cache.address).run(SHORT).says("does not give back").never_mentions("Pushed");
}

/// Caches the responses to `GET` whose status starts with `status`, as a proxy does.
fn cache_responses(cache: &Cache, status: &'static str, heeds_query: bool) {
    let mut kept = BTreeMap::<String, Reply>::new();
    cache.fail(move |request, content| {
        let key = format!("{}?{}", request.path, if heeds_query { &request.query } else { "" });
        let old = kept.get(&key).filter(|_| request.method == "GET").cloned();
        let given = old.unwrap_or_else(|| answer(request, content));
        if request.method == "GET" && given.0.starts_with(status) {
            kept.insert(key, given.clone());
        }
        Some(given)
    });
}

#[test]
fn a_caching_proxy_hides_no_failure() {
    let from_the_start = Cache::start();
    cache_responses(&from_the_start, "", true);
    job(&from_the_start.address).run("").says("Pushed");
    let only_absence = recorded();
    cache_responses(&only_absence, "404", false);
    for cache in [from_the_start, only_absence] {
        job(&cache.address).run("").ran("");
        broken_job(&cache.address).run("--all").exits(1).says("Pushed");
        broken_job(&cache.address).run("").exits(1).ran("Idle");
    }
}

#[test]
fn a_server_that_hid_a_push_is_not_trusted_until_it_shows_one() {
    let cache = recorded();
    cache_responses(&cache, "", false);
    job(&cache.address).run(&format!("{SHORT} MODE=other")).says("cannot push").says("open_file_cache");
    // The cached responses expire, and new responses are cached.
    cache_responses(&cache, "", false);
    broken_job(&cache.address).run(&format!("{SHORT} --all")).exits(1).says("failure was not shared");
    broken_job(&cache.address).run("--read-only").exits(1).ran(ALL).says("stale responses");
    cache.recover();
    job(&cache.address).run("").ran(ALL).says("Pushed");
    job(&cache.address).run("--read-only").exits(0).never_mentions("warning");
}

#[test]
fn a_push_notices_stale_responses_even_if_its_own_entry_is_visible() {
    let (cache, project) = (recorded(), job("off"));
    project.run("MODE=other");
    // Only the absence of the slot's `closed` key and the old index are still kept.
    let [closed, index] = ["closed 1", "index"].map(|key| format!("/cache/{}", Checksum::of(key)));
    let old = cache.state().content.clone();
    cache.fail(move |request, _| {
        let is_kept = request.method == "GET" && [&closed, &index].contains(&&request.path);
        is_kept.then(|| answer(request, &mut old.clone()))
    });
    project.ekstazi(&format!("{SHORT} store push --remote {}", cache.address)).exits(1);
    cache.recover();
    job(&cache.address).run("--read-only").ran(ALL).says("stale responses");
}

#[test]
fn a_server_that_takes_a_query_for_a_part_of_the_key_works() {
    let cache = Cache::start();
    cache.fail(|request, _| if request.query.is_empty() { None } else { reply("404 Absent", "") });
    job(&cache.address).run("").says("Pushed");
    job(&cache.address).run("").ran("").never_mentions("warning");
}

#[test]
fn a_bazel_cache_gets_long_keys_below_ac_and_keeps_paths_apart() {
    let cache = Cache::start();
    // These are the rules of bazel-remote, which also ignores what comes before `/ac/`.
    cache.fail(|request, content| {
        let is_key = |key: &&str| key.len() == 64 && key.bytes().all(|it| it.is_ascii_hexdigit());
        let key = request.path.rsplit_once("/ac/").map(|(_, key)| key).filter(is_key);
        match (key, request.method.as_str()) {
            (None, _) => reply("400 Bad", "resource name must be a SHA256 hash in hex"),
            (_, "DELETE") => reply("405 No", ""),
            (_, "PUT") if request.body.first() != Some(&0x2a) => reply("400 Bad", "Failed to add worker metadata"),
            (Some(key), _) => {
                let body = [&request.body[..], b"\x4a\x03\x0a\x01w"].concat();
                Some(answer(&crate::cache::Request { path: key.into(), body, ..request.clone() }, content))
            }
        }
    });
    let with_ac = format!("{}/ac/", cache.address);
    job(&cache.address).run("").ran(ALL).says("Pushed");
    broken_job(&with_ac).run("--all").exits(1).says("Pulled 3 records");
    job(&with_ac).ekstazi("store prune").exits(0);
    broken_job(&cache.address).run("").exits(1).ran("Idle");
    job(&cache.origin).run("").ran(ALL).says("Pushed");
}
