//! An audit's findings, for people.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ekstazi_core::model::Key;

use super::findings::{Findings, Grouped, Verdict};
use crate::output::phrases::{counted, share, short, some_of};

/// How many causes, and how many keys of each, are shown without `-v`.
const SHOWN_CAUSES: usize = 8;
const SHOWN_KEYS: usize = 4;

pub fn lines(findings: &Findings, verbose: bool) -> Vec<String> {
    let (totals, mut lines) = (findings.totals(), Vec::new());
    let (mut lacks, mut excesses, mut others) = (Vec::new(), Vec::new(), BTreeMap::<&str, Vec<String>>::new());
    for test in &findings.tests {
        let name = if verbose { &test.name } else { short(&test.name) };
        match &test.verdict {
            Verdict::Compared { lacking, excess, .. } => {
                lacks.push((name, lacking));
                excesses.push((name, excess));
            }
            Verdict::FailsAlone => others.entry("it fails alone").or_default().push(name.to_owned()),
            Verdict::NotCompared { why } => others.entry(why).or_default().push(name.to_owned()),
        }
    }
    lines.extend(section("Lacking: a change to one of these can be missed", &lacks, verbose));
    lines.extend(section("Excess: a change to one of these runs a test needlessly", &excesses, verbose));
    lines.extend((!others.is_empty()).then(|| "Not compared".to_owned()));
    lines.extend(others.iter().map(|(why, tests)| format!("  {}: {why}", some_of(tests, verbose))));
    let lacking = if totals.lacking == 0 { "nothing".to_owned() } else { counted(totals.lacking, "key") };
    lines.push(format!(
        "Compared {} of {}. Their records lack {lacking}. Of their {}, {} are excess; of those for code, {}.",
        totals.tests,
        counted(findings.candidates, "test"),
        counted(totals.keys, "key"),
        share(totals.excess as u64, totals.keys as u64),
        share(totals.excess_code as u64, totals.code_keys as u64),
    ));
    lines
}

/// The causes with the most keys first, each with the keys that the most tests have.
fn section(heading: &str, tests: &[(&str, &Grouped)], verbose: bool) -> Vec<String> {
    let mut causes: BTreeMap<&str, BTreeMap<&Key, Vec<String>>> = BTreeMap::new();
    for (test, grouped) in tests {
        for (cause, key) in grouped.iter().flat_map(|(cause, keys)| keys.iter().map(move |key| (cause, key))) {
            causes.entry(cause).or_default().entry(key).or_default().push((*test).to_owned());
        }
    }
    let count = |keys: &BTreeMap<&Key, Vec<String>>| keys.values().map(Vec::len).sum::<usize>();
    let mut causes = Vec::from_iter(causes);
    causes.sort_by_key(|(_, keys)| Reverse(count(keys)));
    let limit = |most: usize| if verbose { usize::MAX } else { most };
    let more = |all: usize, most: usize, indent: &str| {
        (all > limit(most)).then(|| format!("{indent}and {} more; -v shows all", all - most))
    };
    let mut lines = Vec::from_iter((!causes.is_empty()).then(|| heading.to_owned()));
    for (cause, keys) in causes.iter().take(limit(SHOWN_CAUSES)) {
        lines.push(format!("  {cause} ({})", count(keys)));
        let mut keys = Vec::from_iter(keys);
        keys.sort_by_key(|(_, tests)| Reverse(tests.len()));
        let shown = keys.iter().take(limit(SHOWN_KEYS));
        lines.extend(shown.map(|(key, tests)| format!("    {key}: {}", some_of(tests, verbose))));
        lines.extend(more(keys.len(), SHOWN_KEYS, "    "));
    }
    lines.extend(more(causes.len(), SHOWN_CAUSES, "  "));
    lines
}
