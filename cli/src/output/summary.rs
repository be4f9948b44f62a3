//! The summary that is shown when the build has ended.

use std::collections::BTreeSet;

use ekstazi_core::config::Settings;
use ekstazi_core::model::{Key, Limit, Mode, Outcome, ScopeReport, UnitReport};
use ekstazi_core::project::Project;

use super::console::{BAD, Console, GOOD, NEUTRAL, WARNING};
use super::obstacles;
use super::phrases::{counted, duration, short};
use super::selection::expected_ms;

/// Shows the whole summary. Dry runs have none.
pub fn show_all(reports: &[ScopeReport], project: Option<&Project>, succeeded: bool, console: Console) {
    if reports.iter().any(|report| report.mode != Mode::DryRun) {
        show(reports, succeeded, console);
        show_deferred(reports, console);
        show_untested(reports, console);
        obstacles::show(reports, project, console);
    }
    if reports.iter().any(|report| report.mode == Mode::Verify) {
        show_missed_failures(reports, console);
    }
}

/// Shows the counts.
fn show(reports: &[ScopeReport], succeeded: bool, console: Console) {
    let failed = units(reports).any(|unit| unit.outcome == Some(Outcome::Failed));
    console.status(if succeeded && !failed { GOOD } else { BAD }, "Finished", &counts(reports));
}

/// Shows how many tests were deferred. `-q` does not hide this, since a green build could otherwise mislead.
pub fn show_deferred(reports: &[ScopeReport], console: Console) {
    for (limit, when) in [(Limit::Budget, "within the budget"), (Limit::FailFast, "after the failure")] {
        if let count @ 1.. = deferred(reports, limit) {
            let text =
                format!("{} did not run {when}, and will be selected again next time", counted(count, "affected test"));
            console.block().status(WARNING, "Deferred", &text).show_even_if_quiet();
        }
    }
}

/// How many units this limit deferred to the next run.
pub fn deferred(reports: &[ScopeReport], by: Limit) -> usize {
    units(reports).filter(|unit| unit.outcome == Some(Outcome::Deferred { by })).count()
}

/// Lists the changed methods that no test executed. Shows nothing if a deferred test or another shard might execute
/// them.
fn show_untested(reports: &[ScopeReport], console: Console) {
    let tested: BTreeSet<&Key> = reports.iter().flat_map(|report| &report.tested).collect();
    let untested: BTreeSet<&Key> = reports.iter().flat_map(|report| &report.untested).collect();
    let name = |key: &Key| if console.is_verbose() { &key.name } else { short(&key.name) }.to_owned();
    let rows: Vec<_> = untested.difference(&tested).map(|key| (name(key), String::new())).collect();
    if !rows.is_empty() && !reports.iter().flat_map(|it| &it.units).any(|it| it.is_deferred() || it.is_elsewhere()) {
        let text = format!("{} that no test executed", counted(rows.len(), "changed method"));
        console.block().status(WARNING, "Untested", &text).rows(&rows).show();
    }
}

/// Names each failure that selection would have hidden.
fn show_missed_failures(reports: &[ScopeReport], console: Console) {
    let mut missed = Vec::new();
    for report in reports {
        let failures = report.units.iter().filter(|unit| unit.unaffected && unit.outcome == Some(Outcome::Failed));
        missed.extend(failures.map(|unit| format!("{} in {}", unit.name, report.scope)));
    }
    if missed.is_empty() {
        let skipped = units(reports).filter(|unit| unit.unaffected && unit.outcome.is_some()).count();
        let text = format!("no failure among the {} that selection would have skipped", counted(skipped, "test"));
        return console.status(GOOD, "Verified", &text);
    }
    let mut block = console.block();
    block.message(WARNING, "warning", &format!("selection would have missed {}", counted(missed.len(), "failure")));
    for unit in &missed {
        block.status(BAD, "Missed", unit);
    }
    let advice =
        "a missed test is flaky or has an input that ekstazi cannot see; declare the input under [[inputs]] in";
    block.status(NEUTRAL, "Hint", &format!("{advice} {}, or list the test under always-run", Settings::FILE));
    block.show_even_if_quiet();
}

/// The number of units with each outcome, as a phrase.
pub fn counts(reports: &[ScopeReport]) -> String {
    let tests = || units(reports).filter(|unit| !unit.empty);
    let count = |wanted: fn(&Option<Outcome>) -> bool| {
        tests().filter(|unit| unit.selected || unit.outcome.is_some()).filter(|unit| wanted(&unit.outcome)).count()
    };
    let skipped = || tests().filter(|unit| !unit.selected && unit.outcome.is_none());
    let mut parts = vec![format!("{} passed", count(|outcome| matches!(outcome, Some(Outcome::Passed { .. }))))];
    let unusual = [
        (count(|outcome| *outcome == Some(Outcome::Failed)), "failed"),
        (count(|outcome| *outcome == Some(Outcome::Retried)), "passed on a retry"),
        (count(|outcome| matches!(outcome, Some(Outcome::Unrecorded { .. }))), "not recorded"),
        (count(|outcome| matches!(outcome, Some(Outcome::Deferred { .. }))), "deferred"),
        (count(Option::is_none), "without a result"),
    ];
    parts.extend(unusual.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")));
    parts.push(format!("{} skipped", skipped().count()));
    let elsewhere = reports.iter().flat_map(ScopeReport::tests).filter(|unit| unit.is_elsewhere()).count();
    if elsewhere > 0 {
        parts.push(format!("{elsewhere} in other shards"));
    }
    let saved_ms = expected_ms(skipped());
    if saved_ms > 0 {
        parts.push(format!("about {} saved", duration(saved_ms)));
    }
    parts.join(", ")
}

fn units(reports: &[ScopeReport]) -> impl Iterator<Item = &UnitReport> {
    reports.iter().flat_map(ScopeReport::own_units)
}
