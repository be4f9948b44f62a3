//! The results of `replay` as text.

use super::figures::{Cost, Figures, Other, Row, Tests};
use crate::output::console::columns;
use crate::output::phrases::{counted, duration, seconds, share};
use crate::trial::End;

pub fn progress(row: &Row) -> String {
    let Cost { tests, plain_ms, ms, .. } = row.cost;
    format!("{} of {} tests, in {} instead of {}", tests.tests_run, tests.tests, duration(ms), duration(plain_ms))
}

pub fn render(figures: &Figures) -> String {
    let Figures { baseline, commits, skipped, totals } = figures;
    let titles =
        ["Commit", "Tests", "Run", "Share", "Plain s", "Ekstazi s", "Share", "Analysis", "Instrum.", "Execution"];
    let others = (1..=totals.against.len()).map(|number| format!("Other {number} s"));
    let mut rows = vec![titles.map(str::to_owned).into_iter().chain(others).chain(["Missed".to_owned()]).collect()];
    rows.extend(commits.iter().map(|row| cells(row.commit.short_id(), row.cost, &row.against, row.missed.len())));
    rows.push(cells("Total", totals.cost, &totals.against, totals.missed));
    let mut lines = columns(&rows);

    let cost = totals.cost;
    let of_plain = |ms| share(ms, cost.plain_ms);
    lines.push(String::new());
    lines.push(format!("Over {} after {}:", counted(commits.len(), "commit"), baseline.commit.short_id()));
    lines.push(format!("  ekstazi ran {} in {} of the time", tests(cost.tests), of_plain(cost.ms)));
    let [analysis, instrumentation, execution] =
        [cost.analysis_ms, cost.instrumentation_ms, cost.execution_ms].map(of_plain);
    lines.push(format!(
        "  of the time without ekstazi, analysis took {analysis}, instrumentation {instrumentation} and execution {execution}"
    ));
    if let Some(floor_ms) = cost.floor_ms {
        let above = share(cost.ms.saturating_sub(floor_ms), cost.plain_ms.saturating_sub(floor_ms));
        lines.push(format!(
            "  the build without tests took {}; of the time above that, ekstazi spent {above}",
            of_plain(floor_ms)
        ));
    }
    let ratio = baseline.recording_ms as f64 / baseline.plain_ms.max(1) as f64;
    lines.push(format!("  recording every test took {ratio:.2} times as long as a run without ekstazi"));
    for (other, number) in totals.against.iter().zip(1..) {
        let ran = if other.tests.tests > 0 { format!("ran {} in", tests(other.tests)) } else { "took".to_owned() };
        lines.push(format!("  other {number} {ran} {} of the time", of_plain(other.ms)));
        for (count, verb) in [(other.wrongly_green, "passed"), (other.wrongly_red, "failed")] {
            if count > 0 {
                let commits = counted(count, "commit");
                lines.push(format!("  other {number} {verb} at {commits} where the build without ekstazi did not"));
            }
        }
    }
    lines.push(format!("  {} of {} missed", totals.missed, counted(totals.failures, "failing test")));
    for row in commits {
        let id = row.commit.short_id();
        lines.extend(row.missed.iter().map(|test| format!("Missed at {id}: {test}")));
        if row.wrongly_green {
            lines.push(format!("Missed at {id}: the build passed with ekstazi, but not without it"));
        }
        if row.end != End::Green && row.plain_end == End::Green {
            lines.push(format!("Differs at {id}: the build failed with ekstazi, but passed without it"));
        }
    }
    lines.extend(skipped.iter().map(|commit| format!("Skipped {}: it does not build", commit.short_id())));
    lines.iter().map(|line| crate::output::console::printable(line) + "\n").collect()
}

fn tests(tests: Tests) -> String {
    let (count, time) = (share(tests.tests_run, tests.tests), share(tests.test_ms_run, tests.test_ms));
    format!("{count} of the tests ({time} by duration)")
}

fn cells(name: &str, cost: Cost, others: &[Other], missed: usize) -> Vec<String> {
    let Tests { tests, tests_run, .. } = cost.tests;
    let mut cells = vec![name.to_owned(), tests.to_string(), tests_run.to_string(), share(tests_run, tests)];
    cells.extend([seconds(cost.plain_ms), seconds(cost.ms), share(cost.ms, cost.plain_ms)]);
    cells.extend([cost.analysis_ms, cost.instrumentation_ms, cost.execution_ms].map(seconds));
    cells.extend(others.iter().map(|other| seconds(other.ms)).chain([missed.to_string()]));
    cells
}
