//! `--since`, as far as it does not depend on the ecosystem. The scenarios have the static graphs.

use crate::project::Project;
use crate::trials::{commit, git, repository};

const ALL: &str = "Idle Mode Tax";
const SINCE: &str = "--since base --read-only";

fn branch(settings: &str) -> Project {
    let project = repository();
    commit(&project, "ekstazi.toml", settings);
    git(&project, "branch base");
    project
}

#[test]
fn the_diff_starts_at_the_merge_base_and_has_all_that_is_not_committed() {
    let project = branch("");
    git(&project, "checkout -q base");
    commit(&project, "only-on-base", "");
    git(&project, "checkout -q -");
    project.run(SINCE).exits(0).ran("");
    project.write("new café.txt", "");
    project.run(SINCE).ran(ALL).says("new café.txt changed");
    project.run(&format!("{SINCE} --json new.json --depth 1")).ran(ALL).says("--depth 1 can miss");
    git(&project, "add -A");
    project.run(SINCE).ran(ALL);
    git(&project, "reset -q --hard");
    git(&project, "update-index --assume-unchanged data/rate.txt");
    project.run(SINCE).ran("");
    project.write("data/rate.txt", "broken");
    project.run(SINCE).exits(1);
    git(&project, "update-index --no-assume-unchanged data/rate.txt");
    std::fs::remove_file(project.root.join("data/rate.txt")).unwrap();
    project.run(SINCE).ran(ALL);
}

#[test]
fn settings_explain_files_and_bring_in_tests() {
    let project = branch(
        "ignore-paths = ['docs']\n[[map]]\npaths = ['data']\ntests = ['Tax']\n\
         [[brings]]\ntests = ['Mode']\nalso = ['Idle']\n[[brings]]\ntests = ['Tax']\nalso = ['Mode']",
    );
    commit(&project, "docs/a.md", "");
    project.run(SINCE).ran("");
    commit(&project, "data/rate.txt", "21");
    project.run(SINCE).ran("Tax Idle Mode").says("Tax needs it").says("Mode needs it");
}

#[test]
fn a_record_decides_where_there_is_one() {
    let project = branch("");
    project.run("MODE=broken").exits(1);
    project.run("--since base MODE=broken").exits(1).ran("Mode");
    project.write("unexplained", "");
    project.write("tests/New", "true");
    project.run("--since base").exits(0).ran("Mode New");
}

#[test]
fn a_unit_whose_passes_were_pruned_is_not_left_to_the_diff() {
    let project = branch("");
    project.run("").ran(ALL);
    project.ekstazi("store prune --max-size 1B").exits(0);
    project.run("--since base MODE=broken").exits(1).ran(ALL);
}

#[test]
fn a_shallow_clone_runs_everything_and_says_how_to_fetch_the_base() {
    let project = branch("");
    git(&project, "commit -q --allow-empty -m later");
    project.write(".git/shallow", git(&project, "rev-parse HEAD"));
    project.run(SINCE).exits(0).ran(ALL).says("git fetch --unshallow");
    Project::new().run(SINCE).exits(0).ran(ALL).says("needs a git repository");
    branch("").run("--since absent").exits(0).ran(ALL).says("names no commit");
    project.run("--depth 1").exits(2).ran("");
}
