//! Patterns for paths and tests, as people write them.

use crate::project::Project;
use crate::trials::{commit, git, repository};

const ALL: &str = "Idle Mode Tax";

/// Nothing traces the file that `Idle` reads.
fn with_unseen_input(project: Project, settings: &str) -> Project {
    project.write("ekstazi.toml", settings.replace("ROOT", project.root.to_str().unwrap()));
    project.write("tests/Idle", "! grep -q broken db/a.sql");
    project.write("db/a.sql", "");
    project
}

#[test]
fn every_spelling_of_a_path_runs_everything() {
    for pattern in ["/db", "*.sql", "db\\a.sql", "a.sql", "./db/", "DB", "/DB", "ROOT/db", "../café app/db", "**.sql"]
    {
        let project = with_unseen_input(Project::new(), &format!("run-everything = ['{pattern}']"));
        std::os::unix::fs::symlink("nowhere", project.root.join("db/dangling")).unwrap();
        project.run("").exits(0).never_mentions("warning");
        project.write("data/other.txt", "");
        project.run("").ran("");
        project.write("db/a.sql", "broken");
        project.run("").exits(1).ran(ALL);
    }
}

#[test]
fn a_name_at_any_depth_leaves_out_what_the_build_writes() {
    let project = with_unseen_input(Project::new(), "run-everything = ['*.sql', 'target/made.txt']");
    project.write("pom.xml", "<project/>");
    project.write("target/made.txt", "one");
    project.run("").exits(0);
    project.write("target/classes/a.sql", "copy");
    project.run("").ran("");
    project.write("target/made.txt", "two");
    project.run("").ran(ALL);
}

#[test]
fn a_path_outside_the_project_counts_from_the_root_or_the_home_folder() {
    for pattern in ["../common", "~/common", "$HOME/common/*.sql", "ROOT/../common"] {
        let project = with_unseen_input(Project::new(), &format!("run-everything = ['{pattern}']"));
        let home = format!("HOME={}", project.scratch.path().display());
        project.write("../common/b.sql", "one");
        project.run(&home).never_mentions("warning");
        project.run(&home).ran("");
        project.write("../common/b.sql", "two");
        project.run(&home).ran(ALL);
    }
}

#[test]
fn only_what_a_pattern_surely_means_is_ignored() {
    for (pattern, tests) in [("./data/rate.txt", ""), ("data\\*.txt", ""), ("*.txt", "Tax"), ("DATA", "Tax")] {
        let project = Project::new();
        project.write("ekstazi.toml", format!("ignore-paths = ['{pattern}']"));
        project.run("").exits(0);
        project.write("data/rate.txt", "21");
        let ran = project.run("");
        ran.ran(tests);
        assert_eq!(ran.stderr.contains("does not match data/rate.txt"), !tests.is_empty(), "{}", ran.stderr);
    }
}

#[test]
fn an_absolute_path_ignores_nothing_in_the_project_and_says_how_to() {
    let project = Project::new();
    project.write("ekstazi.toml", "ignore-paths = ['/data']");
    project.run("").exits(0).says("write `data` for the project's");
    project.write("data/rate.txt", "broken");
    project.run("").exits(1).ran("Tax");
}

#[test]
fn a_setting_that_matches_nothing_says_so() {
    let project = Project::new();
    let tables = "[[inputs]]\nstands-for = ['git']\n[[brings]]\ntests = ['Tax']\nalso = ['Idel']";
    project.write("ekstazi.toml", format!("run-everything = ['dbb']\nalways-run = ['Smoke']\n{tables}"));
    project.write(".ekstazirc", "selection.excludes=*Tax:Mode");
    let ran = project.run("");
    ran.exits(0).says("`dbb` in run-everything matches no file").says("`Smoke` in always-run matches no test");
    ran.says("`Idel` in [[brings]] also").says("`git` in stands-for").says("`*Tax` in selection.excludes");
    ran.never_mentions("`Mode`").never_mentions("`Tax`");
}

#[test]
fn a_test_may_be_named_in_another_case_or_by_its_file_or_method() {
    for name in ["idle", "**/Idle.java", "Idle#waits", "Idle.waits"] {
        let project = Project::recorded();
        project.write("ekstazi.toml", format!("always-run = ['{name}']"));
        project.run("").ran("Idle").never_mentions("warning");
        let project = with_unseen_input(project, &format!("[[inputs]]\ntests = ['{name}']\npaths = ['db']"));
        project.run("").ran("Idle");
        project.write("db/a.sql", "broken");
        project.run("").exits(1).ran("Idle");
    }
}

#[test]
fn inputs_declared_for_a_mistyped_test_apply_to_every_test() {
    let project = with_unseen_input(Project::new(), "");
    project.run("").ran(ALL);
    project.write("ekstazi.toml", "[[inputs]]\ntests = ['Tax', 'Typo']\npaths = ['db']");
    project.run("--no-order").ran(ALL).says("`Typo` in [[inputs]] tests matches no test");
    project.run("").ran("");
    project.write("db/a.sql", "broken");
    project.run("--no-order").exits(1).ran(ALL);
}

#[test]
fn a_pattern_for_a_later_module_reruns_nothing_in_an_earlier_module() {
    let project = with_unseen_input(Project::new(), "[[inputs]]\ntests = ['Part']\npaths = ['db']");
    project.write("part/tests/Part", "true");
    let build = "run -- sh -c 'sh runner.sh && cd part && MODULE=part sh ../runner.sh'";
    project.ekstazi(build).ran("Idle Mode Tax Part").never_mentions("warning");
    project.write("db/a.sql", "changed");
    project.ekstazi(build).ran("Part");
    project.run("").ran("").never_mentions("warning");
}

#[test]
fn a_map_narrows_a_diff_only_if_its_patterns_are_unambiguous() {
    for (table, tests) in [
        ("[[map]]\npaths = ['./db']\ntests = ['idle']", "Idle"),
        ("[[map]]\npaths = ['db']\ntests = ['Typo']", ALL),
        ("[[map]]\npaths = ['*.sql']\ntests = ['Tax']", ALL),
        ("ignore-paths = ['db']\n[[inputs]]\npaths = ['db']\ntests = ['Typo']", ALL),
        ("ignore-paths = ['db']\nrun-everything = ['*.sql']", ALL),
    ] {
        let project = with_unseen_input(repository(), table);
        commit(&project, "db/a.sql", "");
        git(&project, "branch base");
        project.run("--since base --read-only").exits(0).ran("");
        commit(&project, "db/a.sql", "broken");
        project.run("--since base --read-only").exits(1).ran(tests);
    }
}
