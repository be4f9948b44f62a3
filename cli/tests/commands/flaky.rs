//! Tests that have both passed and failed on the same inputs.

use std::fs;

use serde_json::Value;

use crate::project::Project;

const FLAKY: &str = "both passed and failed on the same inputs";

#[test]
fn a_failure_after_a_pass_is_flaky_even_once_it_is_pushed() {
    let project = Project::new();
    project.write("tests/Dice", "[ ! -e unlucky ]");
    project.run("--remote ../remote").exits(0).never_mentions(FLAKY);
    project.write("unlucky", "");
    project.run("--all --remote ../remote").exits(1).says(FLAKY).says("Dice in app (test): 1 run");
    project.run("--remote ../remote --json report.json").exits(1).ran("Dice").never_mentions(FLAKY);
    let report: Value = serde_json::from_slice(&fs::read(project.root.join("report.json")).unwrap()).unwrap();
    let flaky = &report["scopes"][0]["flaky"];
    assert!(flaky[0]["name"] == "Dice" && flaky[0]["runs"] == 1 && flaky[1].is_null(), "{flaky}");
    for words in ["doctor", "status", "why Dice"] {
        project.ekstazi(words).exits(0).prints(FLAKY);
    }
}

#[test]
fn a_pass_after_a_failure_is_flaky_without_any_record() {
    let project = Project::new();
    project.write("tests/Dice", "text data/rate.txt; [ ! -e unlucky ]");
    project.write("unlucky", "");
    project.run("").exits(1).never_mentions(FLAKY);
    fs::remove_file(project.root.join("unlucky")).unwrap();
    project.run("").exits(0).ran("Dice").says(FLAKY);
    project.run("").ran("").never_mentions(FLAKY);
}

#[test]
fn a_test_that_a_change_broke_or_fixed_is_not_flaky() {
    let project = Project::recorded();
    project.write("tests/Server", "trace use outside server:db:5432; [ ! -e down ]");
    project.run("").exits(0);
    for (path, content) in [("data/rate.txt", "broken"), ("tests/Idle", "false"), ("down", "")] {
        project.write(path, content);
    }
    project.run("MODE=broken").exits(1).says("4 failed");
    project.write("data/rate.txt", "20");
    project.write("tests/Idle", "true # fixed");
    fs::remove_file(project.root.join("down")).unwrap();
    project.run("").exits(0).says("4 passed").never_mentions(FLAKY);
    project.ekstazi("doctor").never_mentions(FLAKY);
}
