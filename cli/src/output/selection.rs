//! Shows which tests were selected, just before they run.

use std::collections::BTreeMap;

use ekstazi_core::config::Options;
use ekstazi_core::model::{Key, Mode, Reason, ScopeReport, UnitReport};
use ekstazi_core::run::Observer;

use super::console::{Block, Console, GOOD, NEUTRAL, WARNING};
use super::phrases::{duration, short};
use super::relay::Relay;

/// If more units than this have the same reason, they share one row.
const NAMED_UNITS: usize = 5;

/// Prints the core's selections and warnings.
pub enum Announcer {
    /// On this process's own standard error.
    Direct,
    /// Through the process that started the run.
    Relayed(Relay),
}

impl Announcer {
    fn show(&self, block: &Block) {
        match self {
            Self::Relayed(relay) if relay.send(block.text()).is_ok() => {}
            _ => block.show_even_if_quiet(),
        }
    }
}

impl Observer for Announcer {
    fn selected(&self, report: &ScopeReport, options: &Options) {
        let console = Console::from(options);
        let mut block = console.block();
        let shard = options.shard.as_ref().map(|shard| format!(", as shard {shard}")).unwrap_or_default();
        // An execution that lists only helpers runs no test.
        if report.tests().next().is_some() || report.units.is_empty() || console.is_verbose() {
            block.status(GOOD, "Selected", &(headline(report) + &shard));
        }
        // A dry run prints its list to standard output after the build instead.
        if options.mode != Mode::DryRun {
            let shown = report.units.iter().filter(|unit| unit.selected && !unit.empty || console.is_verbose());
            block.rows(&rows(report, shown.map(|unit| (unit, reason(unit, console))), console));
        }
        for note in &report.notes {
            block.status(NEUTRAL, "Note", note);
        }
        if console.verbosity >= 0 {
            self.show(&block);
        }
    }

    fn warn(&self, message: &str, options: &Options) {
        self.show(Console::from(options).block().message(WARNING, "warning", message));
    }
}

/// A row for each unit with its text. Unless `-v` is given, names are short and many units with one text share a row.
pub fn rows<'a>(
    report: &ScopeReport,
    units: impl Iterator<Item = (&'a UnitReport, String)>,
    console: Console,
) -> Vec<(String, String)> {
    let mut units: Vec<(&UnitReport, String)> = units.collect();
    units.sort_by_key(|(unit, _)| (unit.rank, &unit.name));
    let units: Vec<(&str, String)> = units.into_iter().map(|(unit, text)| (unit.name.as_str(), text)).collect();
    if console.is_verbose() {
        return units.into_iter().map(|(name, text)| (name.to_owned(), text)).collect();
    }
    let namesakes = tally(report.units.iter().map(|unit| short(&unit.name)));
    let texts = tally(units.iter().map(|(_, text)| text.as_str()));
    let shared = texts.iter().filter(|(_, count)| **count > NAMED_UNITS);
    let shared = shared.map(|(text, count)| (format!("{count} {}", report.noun), (*text).to_owned()));
    let single = units.iter().filter(|(_, text)| texts[text.as_str()] <= NAMED_UNITS).map(|(name, text)| {
        let name = if namesakes.get(short(name)) == Some(&1) { short(name) } else { name };
        (name.to_owned(), text.clone())
    });
    shared.chain(single).collect()
}

/// How long these units took when they last passed, in milliseconds.
pub fn expected_ms<'a>(units: impl Iterator<Item = &'a UnitReport>) -> u64 {
    units.filter_map(|unit| unit.expected_ms).fold(0, u64::saturating_add)
}

fn headline(report: &ScopeReport) -> String {
    let selected = || report.tests().filter(|unit| unit.selected);
    let total = expected_ms(report.units.iter());
    let estimate = if total > 0 && selected().all(|unit| unit.expected_ms.is_some()) && selected().next().is_some() {
        format!(" (about {} of {})", duration(expected_ms(selected())), duration(total))
    } else {
        String::new()
    };
    let deferred = report.tests().filter(|unit| unit.is_deferred()).count();
    let deferred = if deferred > 0 { format!(", and deferred {deferred}") } else { String::new() };
    format!(
        "{} of {} {}{estimate} in {}{deferred}",
        selected().count(),
        report.tests().count(),
        report.noun,
        report.scope
    )
}

fn reason(unit: &UnitReport, console: Console) -> String {
    match &unit.reason {
        reason if unit.is_deferred() => format!("deferred: {reason}"),
        reason if !unit.selected => format!("skipped: {reason}"),
        Reason::Changed { keys, count } if !console.is_verbose() => {
            let shorten = |key: &Key| Key::new(key.kind, if key.kind.is_code() { short(&key.name) } else { &key.name });
            Reason::Changed { keys: keys.iter().map(shorten).collect(), count: *count }.to_string()
        }
        reason => reason.to_string(),
    }
}

fn tally<'a>(texts: impl Iterator<Item = &'a str>) -> BTreeMap<&'a str, usize> {
    let mut counts = BTreeMap::new();
    for text in texts {
        *counts.entry(text).or_default() += 1;
    }
    counts
}
