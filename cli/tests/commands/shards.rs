//! `--shard` and `--plan`.

use std::fs;

use crate::project::Project;

/// Twelve more tests, of which `T1` takes as long as all others together.
fn large() -> Project {
    let project = Project::new();
    for number in 1..=12 {
        project.write(
            &format!("tests/T{number}"),
            format!("text data/rate.txt; ms={}", if number == 1 { 99_000 } else { 9 }),
        );
    }
    project
}

fn sorted(shards: &[String]) -> Vec<&str> {
    let mut tests: Vec<&str> = shards.iter().flat_map(|tests| tests.split_whitespace()).collect();
    tests.sort_unstable();
    tests
}

#[test]
fn each_test_runs_once_though_the_stores_differ() {
    let remote = tempfile::tempdir().unwrap();
    let everything = [large().run("").tests];
    // Each shard pulls what the earlier shards pushed. Shard 2 has also passed every test on another branch.
    let shards = [1, 2, 3, 4].map(|number| {
        let project = large();
        if number == 2 {
            project.write("data/rate.txt", "other");
            project.write("ekstazi.toml", "run-everything = ['data']");
            project.run("");
            project.write("data/rate.txt", "20");
        }
        project.run(&format!("--shard {number}/4 --remote {}", remote.path().display())).exits(0).tests.clone()
    });
    assert_eq!(sorted(&shards), sorted(&everything));
    let project = large();
    let all = [1, 2, 3, 4].map(|number| project.run(&format!("--all EKSTAZI_SHARD={number}/4")).tests);
    assert_eq!(sorted(&all), sorted(&everything));
}

#[test]
fn a_plan_splits_by_time_and_leaves_no_test_out() {
    let project = large();
    project.run("");
    project.write("data/rate.txt", "21");
    project.ekstazi("select --plan ci/plan.json -- sh runner.sh").exits(0);
    project.write("tests/Later", "true");
    let shards = [1, 2].map(|number| {
        let options = format!("--read-only --shard {number}/2 --plan ci/plan.json --junit {number}.xml");
        project.run(&options).exits(0).says("in other shards").tests.clone()
    });
    assert_eq!(shards[0].replace("Later", "").trim(), "T1");
    assert_eq!(sorted(&shards), sorted(&[project.run("").tests]));
    let cases = [1, 2].map(|it| fs::read_to_string(project.root.join(format!("{it}.xml"))).unwrap());
    assert_eq!(cases.concat().matches("<testcase ").count(), 16);
}

#[test]
fn a_plan_may_be_utf8_or_utf16_with_a_byte_order_mark() {
    let project = Project::new();
    let plan = format!("\u{feff}{}", project.ekstazi("select --json -- sh runner.sh").exits(0).stdout);
    for bytes in [plan.encode_utf16().flat_map(u16::to_le_bytes).collect(), plan.into_bytes()] {
        project.write("plan.json", bytes);
        project.run("--read-only --shard 1/1 --plan plan.json").exits(0).ran("Idle Mode Tax");
    }
}

#[test]
fn a_brought_test_runs_in_the_shard_of_the_test_that_brings_it() {
    let project = large();
    project.write("ekstazi.toml", "[[brings]]\ntests = ['Mode']\nalso = ['T*']");
    project.run("");
    let shards = [1, 2, 3, 4].map(|number| project.run(&format!("MODE=new --shard {number}/4")).tests);
    assert_eq!(sorted(&shards).len(), 14, "{shards:?}");
}

#[test]
fn a_shard_that_cannot_split_like_the_others_does_not_start() {
    let project = Project::new();
    project.run("--shard 1/2 --plan absent.json").exits(2).says("absent.json").ran("");
    project.run("--shard 1/2 --plan runner.sh").exits(2).says("is not a shard plan").ran("");
    project.run("--plan runner.sh").exits(2).says("--shard");
    project.run("--shard 3/2").exits(2).says("1/4");
}
