//! Says what keeps tests from being skipped, with one entry for each cause however many tests and scopes it affects.

use std::collections::{BTreeMap, BTreeSet};

use ekstazi_base::moment;
use ekstazi_core::model::{Cause, FlakyUnit, Kind, Outcome, Reason, Scope, ScopeReport, UnitReport};
use ekstazi_core::project::Project;

use super::console::{Console, NEUTRAL, WARNING};
use super::phrases::{counted, short, some_of};
use super::remedies::{self, Remedies};

/// How many causes a run's summary shows without `-v`.
const SHOWN_CAUSES: usize = 5;

/// A run's summary names a changing file only after this many runs in a row, since people edit a file more than once.
const EDITS_IN_A_ROW: u32 = 3;

/// One cause, with all that it affects.
pub struct Entry<'a> {
    pub cause: Cause,
    units: Vec<&'a UnitReport>,
    readers: BTreeSet<&'a str>,
    /// The scopes of the units. It is empty if the project has only one scope.
    scopes: BTreeSet<&'a Scope>,
}

/// The obstacles of these reports by cause. Those that affect the most tests come first.
pub fn entries(reports: &[ScopeReport]) -> Vec<Entry<'_>> {
    let mut entries: BTreeMap<Cause, Entry<'_>> = BTreeMap::new();
    for report in reports {
        let units: BTreeMap<&str, &UnitReport> = report.units.iter().map(|unit| (unit.name.as_str(), unit)).collect();
        for obstacle in &report.obstacles {
            let (listed, readers, scopes) = Default::default();
            let new = Entry { cause: obstacle.cause.clone(), units: listed, readers, scopes };
            let entry = entries.entry(without_details(&obstacle.cause)).or_insert(new);
            if let (Cause::WholeEnvironment { job_variables: all }, Cause::WholeEnvironment { job_variables }) =
                (&mut entry.cause, &obstacle.cause)
            {
                all.extend(job_variables.iter().cloned());
                all.sort();
                all.dedup();
            }
            entry.units.extend(obstacle.units.iter().filter_map(|name| units.get(name.as_str())));
            entry.readers.extend(obstacle.readers.iter().map(String::as_str));
            entry.scopes.extend((reports.len() > 1).then_some(&report.scope));
        }
    }
    // A variable that has been seen to change needs no second entry for being expected to.
    let changing = entries.keys().filter_map(|cause| match cause {
        Cause::Changing { key, .. } => Some(Cause::JobVariable { key: key.clone() }),
        _ => None,
    });
    let repeated: BTreeSet<Cause> = changing.collect();
    let mut entries: Vec<Entry<'_>> = entries.into_values().collect();
    entries.retain(|entry| !entry.units.is_empty() && !repeated.contains(&entry.cause));
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.units.len()));
    entries
}

/// Shows what made tests of this run run, or will next time, and the settings that would end that.
pub fn show(reports: &[ScopeReport], project: Option<&Project>, console: Console) {
    let mut entries = entries(reports);
    entries.retain(Entry::is_news);
    let shown = if console.is_verbose() { entries.len() } else { entries.len().min(SHOWN_CAUSES) };
    let mut block = console.block();
    for entry in &entries[..shown] {
        block.paragraph(WARNING, "Obstacle", &entry.lines(console));
    }
    if shown < entries.len() {
        let rest = counted(entries.len() - shown, "more cause");
        block.status(WARNING, "Obstacle", &format!("{rest}; `ekstazi doctor` shows all"));
    }
    if let Some(project) = project {
        let causes = entries[..shown].iter().map(Entry::with_tests);
        block.paragraph(NEUTRAL, "Hint", &Remedies::of(causes, project).lines());
    }
    // A retry has its own entry above.
    let is_new = |report: &ScopeReport, flaky: &FlakyUnit| {
        let is_retried = |unit: &UnitReport| unit.name == flaky.name && unit.outcome == Some(Outcome::Retried);
        flaky.last_ms == report.started_ms && !report.units.iter().any(is_retried)
    };
    block.paragraph(WARNING, "Flaky", &flaky(reports, is_new, console)).show();
}

/// The lines about those flaky tests that are `wanted`. There are none if no test is.
pub fn flaky(
    reports: &[ScopeReport],
    wanted: impl Fn(&ScopeReport, &FlakyUnit) -> bool,
    console: Console,
) -> Vec<String> {
    let all = reports.iter().flat_map(|report| report.flaky.iter().map(move |unit| (report, unit)));
    let row = |(report, unit): (&ScopeReport, &FlakyUnit)| {
        let (runs, last) = (counted(unit.runs as usize, "run"), moment(unit.last_ms / 1000));
        format!("{} in {}: {runs}, the last at {last}", name(&unit.name, console), report.scope)
    };
    let mut lines: Vec<String> = all.filter(|(report, unit)| wanted(report, unit)).map(row).collect();
    if !lines.is_empty() {
        let tests = counted(lines.len(), "test");
        lines.insert(0, format!("{tests} both passed and failed on the same inputs, as far as ekstazi can see them"));
    }
    lines
}

impl Entry<'_> {
    /// The cause, with the names of the tests that it affects.
    pub fn with_tests(&self) -> (&Cause, Vec<&str>) {
        let names: BTreeSet<&str> = self.units.iter().map(|unit| unit.name.as_str()).collect();
        (&self.cause, names.into_iter().collect())
    }

    /// The cause with its count, and then the names of some tests, their scopes, the readers, and any advice.
    pub fn lines(&self, console: Console) -> Vec<String> {
        let names: Vec<String> = self.units.iter().map(|unit| name(&unit.name, console).to_owned()).collect();
        let scopes: Vec<String> = self.scopes.iter().map(ToString::to_string).collect();
        let readers: Vec<String> = self.readers.iter().map(ToString::to_string).collect();
        let tests = if names.len() > 1 { &names[..] } else { &[] };
        let lists = [("tests", tests), ("in", &scopes), ("used by", &readers)];
        let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
        let mut lines = vec![self.headline(&names)];
        lines.extend(lists.map(|(label, list)| format!("{label}: {}", some_of(list, console.is_verbose()))));
        lines.extend(remedies::advice(&self.cause).map(String::from));
        lines
    }

    fn headline(&self, names: &[String]) -> String {
        let (tests, s, was, it) = match names {
            [name] => (name.clone(), "s", "was", "it"),
            _ => (counted(names.len(), "test"), "", "were", "they"),
        };
        match &self.cause {
            Cause::ChangedDuringRun { key } => {
                format!("{tests} {was} not recorded: {} changed during the run", key.name)
            }
            Cause::Unreadable { key } => format!("{tests} {was} not recorded: {key} cannot be read"),
            Cause::Unrecorded { why } => format!("{tests} {was} not recorded: {why}"),
            Cause::WholeEnvironment { .. } => {
                format!("{tests} depend{s} on the whole environment, so {it} run{s} whenever any variable differs")
            }
            Cause::JobVariable { key } => format!("{tests} read{s} {key}, which differs between shells or CI jobs"),
            Cause::Changing { key, runs } => {
                format!("{tests} ran because {key} changed in each of the last {runs} runs")
            }
            Cause::Outside { key } => format!("{tests} always run{s}: {it} use{s} {key}, which cannot be traced"),
            Cause::Retried => format!("{tests} passed only on a retry, and will run again"),
            Cause::AlwaysRun => format!("{tests} always run{s}: listed under always-run"),
            _ => format!("{tests} cannot be skipped"),
        }
    }

    /// Whether a run's summary should name it. `doctor` names the others too.
    fn is_news(&self) -> bool {
        let mut selected = self.units.iter().filter(|unit| unit.selected);
        match &self.cause {
            Cause::AlwaysRun => false,
            Cause::Changing { key, runs } if *runs < EDITS_IN_A_ROW => {
                matches!(key.kind, Kind::Variable | Kind::Variables | Kind::Property | Kind::Properties | Kind::Stamp)
            }
            Cause::WholeEnvironment { job_variables } if job_variables.is_empty() => {
                selected.any(|unit| unit.reason == Reason::New)
            }
            _ => selected.next().is_some(),
        }
    }
}

/// A cause without the details that may differ from scope to scope.
fn without_details(cause: &Cause) -> Cause {
    match cause {
        Cause::WholeEnvironment { .. } => Cause::WholeEnvironment { job_variables: Vec::new() },
        Cause::Changing { key, .. } => Cause::Changing { key: key.clone(), runs: 0 },
        other => other.clone(),
    }
}

fn name(unit: &str, console: Console) -> &str {
    if console.is_verbose() { unit } else { short(unit) }
}
