//! The results of `mutate` as text.

use super::figures::{Figures, Row, Verdict};
use super::mutants::Mutant;
use crate::output::console::{columns, printable};
use crate::output::phrases::{counted, duration, share};

const VERDICTS: [Verdict; 5] =
    [Verdict::Killed, Verdict::Survived, Verdict::Hung, Verdict::Broke, Verdict::DoesNotBuild];

pub fn place(mutant: &Mutant) -> String {
    format!("{}:{} {} to {}", mutant.path, mutant.line, mutant.old, mutant.new)
}

pub fn progress(row: &Row) -> String {
    match (row.verdict, row.tests_run) {
        (Verdict::Killed, Some(run)) => {
            format!("killed by {}; the selection ran {run}", counted(row.failures.len(), "test"))
        }
        (verdict, _) => word(verdict).to_owned(),
    }
}

fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::DoesNotBuild => "did not build",
        Verdict::Survived => "survived",
        Verdict::Killed => "killed",
        Verdict::Broke => "broke the build",
        Verdict::Hung => "hung",
    }
}

pub fn render(figures: &Figures) -> String {
    let Figures { suite, mutants, totals, .. } = figures;
    let cells = |row: &Row| {
        let number = |count: usize| row.tests_run.map(|_| count.to_string()).unwrap_or_default();
        let first = row.first_failure_ms.map(duration).unwrap_or_default();
        let counts = [row.failures.len(), row.missed.len(), row.tests_run.unwrap_or(0)].map(number);
        [place(&row.mutant), word(row.verdict).to_owned()].into_iter().chain(counts).chain([first]).collect()
    };
    let titles = ["Mutant", "Full run", "Failing", "Missed", "Run", "First failure"].map(str::to_owned).to_vec();
    let mut lines = columns(&[titles].into_iter().chain(mutants.iter().map(cells)).collect::<Vec<_>>());

    let count = |verdict| format!("{} {}", mutants.iter().filter(|row| row.verdict == verdict).count(), word(verdict));
    lines.push(String::new());
    lines.push(format!("Of {}, {}:", counted(mutants.len(), "mutant"), VERDICTS.map(count).join(", ")));
    lines.push(format!("  {} of {} missed", totals.missed, counted(totals.failures, "failing test")));
    if let Some(median) = totals.median_first_failure_ms {
        let run = share(totals.tests_run as u64, (totals.killed * suite.tests) as u64);
        lines.push(format!("  for a killed mutant, the selection ran {run} of the tests"));
        let (first, all) = (duration(median), duration(suite.test_ms));
        lines.push(format!("  the median time to the first failure was {first} of the suite's {all}"));
        for (limit, found) in &totals.found_within {
            let found = share(*found as u64, totals.killed as u64);
            lines.push(format!("  {found} of the faulty builds were found within {limit}% of the suite's time"));
        }
    }
    let by_diff = || mutants.iter().filter_map(|row| Some((row, row.since.as_ref()?)));
    if let count @ 1.. = by_diff().count() {
        let run = share(by_diff().map(|(_, it)| it.tests_run as u64).sum(), (count * suite.tests) as u64);
        let missed: usize = by_diff().map(|(_, it)| it.missed.len()).sum();
        let failing = counted(by_diff().map(|(row, _)| row.failures.len()).sum(), "failing test");
        lines.push(format!("  with no records, --since selected {run} of the tests, and missed {missed} of {failing}"));
    }
    for row in mutants {
        let at = place(&row.mutant);
        lines
            .extend(row.since.iter().flat_map(|it| &it.missed).map(|test| format!("--since missed with {at}: {test}")));
        lines.extend(row.missed.iter().map(|test| format!("Missed with {at}: {test}")));
        if row.wrongly_green {
            lines.push(format!("Missed with {at}: the selected tests passed, but the full run did not"));
        }
        lines.extend(row.flaky.iter().map(|test| format!("Failed in one of two full runs with {at}: {test}")));
    }
    lines.iter().map(|line| printable(line) + "\n").collect()
}
