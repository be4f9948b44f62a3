//! Order, budgets, `--fail-fast` and untested changes.

use crate::project::Project;

/// Four tests read one file. `Wide` reads a second one too.
fn with_readers() -> Project {
    let project = Project::new();
    project.write("data/other.txt", "1");
    project.write("tests/Big", "text data/rate.txt; ms=9000");
    project.write("tests/Small", "text data/rate.txt; ms=1000");
    project.write("tests/Wide", "text data/rate.txt; text data/other.txt; ms=3000");
    project.run("").exits(0).ran("Big Idle Mode Small Tax Wide");
    project
}

#[test]
fn failures_come_first_then_edits_then_what_covers_most_in_least_time() {
    let project = with_readers();
    project.write("data/rate.txt", "21");
    project.run("MODE=broken --no-order").exits(1).ran("Big Mode Small Tax Wide");
    project.write("data/rate.txt", "22");
    project.write("data/other.txt", "2");
    project.write("tests/Zed", "true");
    project.ekstazi("select -- sh runner.sh").prints("Mode\tfailed last time\nZed\t");
    // Only `Wide` covers the second change, and after it the round starts over.
    project.run("").exits(0).ran("Mode Zed Small Wide Tax Big");
    project.write("data/rate.txt", "23");
    project.write("ekstazi.toml", "order = false");
    project.run("").exits(0).ran("Big Small Tax Wide");
}

#[test]
fn tests_that_a_budget_defers_run_next_time() {
    let project = with_readers();
    project.write("data/rate.txt", "21");
    let ran = project.run("--budget 4s");
    ran.exits(0).ran("Small Tax").says("2 passed, 2 deferred, 2 skipped").says("2 affected tests did not run");
    project.ekstazi("why Big").prints("deferred by the budget");
    project.run("-q EKSTAZI_BUDGET=20%").exits(0).ran("Wide").says("1 affected test did not run");
    project.run("").exits(0).ran("Big").never_mentions("did not run");
    project.run("--budget 1s").exits(0).ran("");
    project.run("--budget soon").exits(2).says("such as 90s");
    project.run("--budget 1s --all").exits(2);
}

#[test]
fn with_no_durations_the_clock_ends_the_run() {
    let project = Project::new();
    project.write("tests/Idle", "sleep 0.3");
    project.run("--budget 100ms").exits(0).ran("Idle").says("2 affected tests did not run");
    project.run("").exits(0).ran("Mode Tax");
}

#[test]
fn fail_fast_stops_at_the_first_failure() {
    let project = with_readers();
    project.write("data/rate.txt", "broken");
    project.run("--fail-fast").exits(1).ran("Small Tax").says("2 affected tests did not run after the failure");
    project.run("").exits(1).ran("Tax Wide Big");
}

#[test]
fn a_passing_command_fails_if_fail_fast_deferred_tests() {
    let project = with_readers();
    project.write("data/rate.txt", "broken");
    project.ekstazi("run --fail-fast -- sh -c 'sh runner.sh; true'").exits(1).ran("Small Tax");
}

#[test]
fn a_changed_method_that_no_test_executed_is_named_once() {
    let project = Project::new();
    project.write("lib/spare", "1");
    project.run("").exits(0).never_mentions("Untested");
    project.write("lib/spare", "2");
    project.write("tests/Idle", "true # edited");
    project.run("").exits(0).ran("Idle").says("Untested 1 changed method that no test executed").says("lib/spare");
    project.run("").exits(0).never_mentions("Untested");
}
