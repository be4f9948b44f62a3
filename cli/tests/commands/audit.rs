//! `ekstazi audit`, on a runner whose tests share a cache.

use crate::project::Project;

/// Whichever of `First` and `Second` comes first reads a file for both. The hook does not say so.
fn with_hidden_cache() -> Project {
    let project = Project::new();
    for test in ["tests/First", "tests/Second"] {
        project.write(test, "[ -e \"$pipes/cache\" ] || text data/table.txt > \"$pipes/cache\"");
    }
    project
}

#[test]
fn it_names_what_a_record_lacks_and_fails() {
    let project = with_hidden_cache();
    let audit = project.ekstazi("audit --json ../audit.json -- sh runner.sh");
    audit
        .exits(1)
        .ran("First Idle Mode Second Tax First Idle Mode Second Second Second Second Second Second Second Tax");
    audit.prints("  used by the test itself (1)\n    file data/table.txt: Second\n");
    audit.prints("Compared 5 of 5 tests. Their records lack 1 key.").never_mentions("runner output");
    let json: serde_json::Value =
        serde_json::from_slice(&std::fs::read(project.root.join("../audit.json")).unwrap()).unwrap();
    assert_eq!(json["tests"][3]["lacking"]["used by the test itself"][0]["name"], "data/table.txt");
    assert!(!project.root.join(".ekstazi").exists());
    project.assert_no_temporary_folder_is_left();
}

#[test]
fn it_gives_the_excess_by_its_cause_and_passes() {
    let project = Project::new();
    project.write("tests/Filler", "trace within rates; text a.txt; trace within; trace inherit rates");
    project.write("tests/User", "trace inherit rates");
    let audit = project.ekstazi("audit --only User -- sh runner.sh");
    audit.exits(0).prints("  inherited through the shared state rates (1)\n    file a.txt: User\n");
    audit.prints("lack nothing. Of their 2 keys, 50.0% are excess; of those for code, 0.0%.");
}

#[test]
fn a_test_that_fails_alone_is_named_and_not_compared() {
    let project = Project::new();
    project.write("tests/First", ": > \"$pipes/ready\"");
    project.write("tests/Second", "[ -e \"$pipes/ready\" ]");
    project.ekstazi("audit -- sh runner.sh").exits(0).prints("  Second: it fails alone\n").prints("Compared 4 of 5");
    project.ekstazi("audit --only Second -- sh runner.sh").exits(1).says("no test could be compared");
}

#[test]
fn what_a_test_uses_by_chance_is_no_lack() {
    let project = Project::new();
    project.write("tests/Random", "text \"data/$$.txt\"");
    project.ekstazi("audit --only Random -- sh runner.sh").exits(0).prints("lack nothing");
}

#[test]
fn what_a_test_uses_in_only_some_runs_is_no_lack() {
    let project = Project::new();
    // Its first run is the one beside the others. The next three read the file, and the fifth does not.
    let body = "echo >> ../runs; case $(wc -l < ../runs) in *[234]) text data/table.txt ;; esac";
    project.write("tests/Moody", body);
    project.ekstazi("audit --only Moody -- sh runner.sh").exits(0).prints("lack nothing");
}

#[test]
fn the_seed_decides_the_sample() {
    let project = with_hidden_cache();
    let sample = |seed: u32| project.ekstazi(&format!("audit --sample 1 --seed {seed} -- sh runner.sh"));
    sample(1).prints("Compared 1 of 5 tests").ran(&sample(1).tests);
    assert!((2..9).any(|seed| sample(seed).tests != sample(1).tests));
}

#[test]
fn it_refuses_what_it_cannot_compare() {
    let project = Project::new();
    project.ekstazi("audit --shard 1/2 -- sh runner.sh").exits(2).ran("");
    project.ekstazi("audit -- sh -c 'echo broken; false'").exits(1).says("nothing to compare").says("broken");
}
