//! `why`, `status`, `doctor` and `checksum`.

use std::io;

use crate::project::Project;

#[test]
fn why_gives_a_tests_decision_and_dependencies() {
    let project = Project::recorded();
    project.write("data/rate.txt", "21");
    project.run("").ran("Tax");
    let why = project.ekstazi("why Tax");
    why.exits(0).prints("Tax in app (test)").prints(": file data/rate.txt changed").prints("passed in 2 s");
    why.prints("  code (1)\n    tests/Tax\n  files (1)\n    file data/rate.txt\n");
    project.ekstazi("why Idle").prints("skipped at ").never_mentions("rate.txt");
}

#[test]
fn why_gives_the_tests_that_depend_on_a_thing() {
    let project = Project::recorded();
    for words in ["why data/rate.txt", "why data", "-C data why rate.txt", "-C tests why ../data/./rate.txt"] {
        project.ekstazi(words).exits(0).prints("\n  Tax  file data/rate.txt\n").never_mentions("Idle");
    }
    project.ekstazi("why MODE").prints("  Mode  variable MODE").never_mentions("Tax");
    project.ekstazi("why runner.sh").exits(0).prints("No recorded test depends on runner.sh");
}

#[test]
fn why_resolves_dot_dot_from_the_target_of_a_symbolic_link() {
    let project = Project::recorded();
    project.write("data/inner/other.txt", "");
    std::os::unix::fs::symlink("data/inner", project.root.join("link")).unwrap();
    project.ekstazi("why link/../rate.txt").exits(0).prints("\n  Tax  file data/rate.txt\n");
}

#[test]
fn why_offers_near_matches_for_an_unknown_name() {
    Project::new().ekstazi("why Tax").exits(1).says("`ekstazi run` first");
    let project = Project::recorded();
    project.ekstazi("why Idel").exits(1).says("no test is called `Idel`").says("similar names: Idle");
    project.ekstazi("why rates.txt").exits(1).says("data/rate.txt");
}

#[test]
fn status_shows_each_scope_and_creates_nothing() {
    let project = Project::new();
    project.ekstazi("status").exits(0).prints("Nothing is recorded yet");
    assert!(!project.root.join(".ekstazi").exists());
    project.run("").exits(0);
    project.run("MODE=new").exits(0);
    project.ekstazi("status").prints("app (test), shell").prints("3 tests, 4 records").prints("Z: 1 passed, 2 skipped");
}

#[test]
fn doctor_names_what_keeps_tests_running() {
    let project = Project::new();
    project.write("ekstazi.toml", "always-run = [\"Idle\"]");
    project.write("tests/Remote", "trace use outside server:db:5432");
    project.write("tests/Half", "trace incomplete Half 'a filter left out a case'");
    project.run("MODE=1").exits(0);
    project.run("MODE=2").exits(0);
    project.ekstazi("doctor").never_mentions("MODE");
    project.run("MODE=3").exits(0);
    let doctor = project.ekstazi("doctor");
    doctor.exits(0).prints("variable MODE changed in each of the last 2 runs").prints("ignore-variables = [\"MODE\"]");
    doctor.prints("Idle always runs").prints("stands-for = [\"server:db:5432\"]");
    doctor.prints("Half was not recorded: a filter left out a case");
    project.write("ekstazi.toml", "trak = 1");
    project.ekstazi("doctor").exits(1).prints("problem").prints("trak");
}

#[test]
fn checksum_goes_on_after_a_missing_path_and_warns_of_a_broken_class() {
    let project = Project::new();
    project.write("classes/Broken.class", "not a class");
    let ran = project.ekstazi("checksum missing.jar classes");
    ran.exits(1).says("missing.jar").says("warning: ").says("Broken");
    let (checksum, name) = ran.stdout.split_once("  ").unwrap();
    assert_eq!((checksum.len(), name), (32, "classes\n"));
    project.write("classes/Broken.class", "still not a class");
    project.ekstazi("checksum --members classes").exits(0).prints("Broken").never_mentions(checksum);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let project = Project::recorded();
    for words in ["status", "why Tax", "doctor", "checksum data", "-q select --json -- sh runner.sh"] {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let output = project.command(words).stdout(writer).output().unwrap();
        assert!(output.status.success(), "{words}: {output:?}");
    }
}
