//! What an audit found. These types are also its JSON.

use std::collections::BTreeMap;

use ekstazi_core::model::{Key, Kind, Outcome, Reason, Scope};
use ekstazi_core::select::Held;
use serde::Serialize;

use super::recordings::Recording;

/// The cause of a key that has no origin.
const OWN: &str = "used by the test itself";

#[derive(Serialize)]
pub struct Findings {
    /// How many tests the sample was drawn from.
    pub candidates: usize,
    pub tests: Vec<Test>,
}

#[derive(Serialize)]
pub struct Test {
    pub scope: Scope,
    pub name: String,
    #[serde(flatten)]
    pub verdict: Verdict,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Verdict {
    Compared {
        /// How many keys the record has, and how many of those are methods or functions.
        keys: usize,
        code_keys: usize,
        /// What the test used alone and its record lacks, by cause.
        lacking: Grouped,
        /// What its record holds beyond that, by cause.
        excess: Grouped,
    },
    FailsAlone,
    NotCompared {
        why: String,
    },
}

pub type Grouped = BTreeMap<String, Vec<Key>>;

/// The sums over the tests that were compared.
#[derive(Default)]
pub struct Totals {
    pub tests: usize,
    pub keys: usize,
    pub code_keys: usize,
    pub lacking: usize,
    pub excess: usize,
    pub excess_code: usize,
}

impl Findings {
    pub fn new(candidates: usize) -> Self {
        Self { candidates, tests: Vec::new() }
    }

    pub fn add(&mut self, scope: &Scope, name: &str, verdict: Verdict) {
        self.tests.push(Test { scope: scope.clone(), name: name.to_owned(), verdict });
    }

    /// Whether the record of any test so far lacks this key.
    pub fn lacks(&self, key: &Key) -> bool {
        self.tests.iter().flat_map(|test| test.verdict.lacking()).any(|it| it == key)
    }

    pub fn totals(&self) -> Totals {
        let mut totals = Totals::default();
        for test in &self.tests {
            let Verdict::Compared { keys, code_keys, lacking, excess } = &test.verdict else { continue };
            totals.tests += 1;
            totals.keys += keys;
            totals.code_keys += code_keys;
            totals.lacking += lacking.values().flatten().count();
            totals.excess += excess.values().flatten().count();
            totals.excess_code += excess.values().flatten().filter(|key| is_body(key)).count();
        }
        totals
    }
}

impl Verdict {
    /// Compares the records that a unit left in two builds.
    pub fn of(scope: &Scope, unit: &str, together: &Recording, alone: &Recording) -> Self {
        let not_compared = |why: &str| Self::NotCompared { why: why.to_owned() };
        let mut reports = alone.reports.iter().filter(|report| report.scope == *scope);
        let found = reports.find_map(|report| Some((report, report.units.iter().find(|it| it.name == unit)?)));
        let Some((report, own)) = found else { return not_compared("the build did not come to it") };
        let mut others = report.tests().filter(|other| other.selected && other.name != unit);
        if let Some(other) = others.find(|other| !matches!(other.reason, Reason::Needed { .. })) {
            let why =
                report.notes.first().cloned().unwrap_or_else(|| format!("{} ran too: {}", other.name, other.reason));
            return Self::NotCompared { why };
        }
        match &own.outcome {
            Some(Outcome::Passed { .. }) => {}
            Some(Outcome::Failed | Outcome::Retried) => return Self::FailsAlone,
            Some(Outcome::Unrecorded { why }) => return not_compared(why),
            _ => return not_compared("it did not run"),
        }
        let [held, used] = [together, alone].map(|it| Held::new(it.stored[scope].0.dependencies_of(unit)));
        // A test that uses what cannot be traced always runs.
        let always_runs = held.keys().any(|key| key.kind == Kind::Outside);
        let grouped = |keys: Vec<&Key>, recording: &Recording| {
            let (records, origins) = &recording.stored[scope];
            let (origins, mut grouped) = (origins.of(unit, records).unwrap_or_default(), Grouped::new());
            for key in keys {
                let cause = origins.get(key).map_or_else(|| OWN.to_owned(), ToString::to_string);
                grouped.entry(cause).or_default().push(key.clone());
            }
            grouped
        };
        Self::Compared {
            keys: held.keys().count(),
            code_keys: held.keys().filter(|key| is_body(key)).count(),
            lacking: if always_runs { Grouped::new() } else { grouped(used.beyond(&held), alone) },
            excess: grouped(held.beyond(&used), together),
        }
    }

    pub fn lacking(&self) -> impl Iterator<Item = &Key> {
        let grouped = if let Self::Compared { lacking, .. } = self { Some(lacking) } else { None };
        grouped.into_iter().flat_map(Grouped::values).flatten()
    }

    /// Drops what another comparison of the same record did not find lacking.
    pub fn confirm(&mut self, other: &Self) {
        if let (Self::Compared { lacking, .. }, Self::Compared { lacking: again, .. }) = (self, other) {
            lacking.retain(|_, keys| {
                keys.retain(|key| again.values().any(|keys| keys.contains(key)));
                !keys.is_empty()
            });
        }
    }
}

/// A Rust test that reads line numbers has its functions under the second kind.
fn is_body(key: &Key) -> bool {
    matches!(key.kind, Kind::Code | Kind::TypeBytes)
}
