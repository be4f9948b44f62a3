//! One execution of one scope's tests, from the choice to the records. Every adapter goes through here.

mod choice;
mod ending;
mod saving;
mod schedule;
mod survey;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
pub use survey::Survey;

use crate::inputs::Stock;
use crate::internal::{
    Error, Gate, Inputs, Key, Limit, Mode, Reason, Records, Run, Scope, ScopeReport, Selector, Surroundings, Today,
    UnitReport,
};
use crate::order::{Candidate, order};
use crate::since::Layout;

/// The units that a build is about to run.
#[derive(Debug)]
pub struct Suite {
    /// Where their records are.
    pub scope: Scope,
    /// What they are called, in the plural.
    pub noun: String,
    /// Their names, in the runner's own order if that is known.
    pub units: Vec<String>,
    /// The version of the adapter's recorder. Raising it retires all earlier records.
    pub recorder: u32,
    /// How many units the runner runs at once.
    pub lanes: usize,
}

/// An execution whose units have been chosen.
pub struct Execution<'a> {
    run: &'a Run,
    inputs: Inputs,
    recorder: u32,
    folder: PathBuf,
    report: ScopeReport,
    gate: Gate,
    is_ordered: bool,
    code: Vec<PathBuf>,
}

/// An announced execution, for a runner whose tests are chosen in one process and end in another.
#[derive(Serialize, Deserialize)]
pub struct Suspended {
    stock: Stock,
    recorder: u32,
    folder: PathBuf,
    report: ScopeReport,
    gate: Gate,
    is_ordered: bool,
}

impl<'a> Execution<'a> {
    /// Chooses among the units. `code` answers for the kinds of key that belong to the ecosystem.
    pub fn choose(run: &'a Run, suite: Suite, inputs: Inputs, code: &dyn Today) -> Result<Self, Error> {
        Self::choose_in(run, suite, inputs, code, |_, _| Ok(Layout::default()))
    }

    /// The same, where the adapter can tell what the tests are built from. It is asked only where a diff decides, and
    /// is given the inputs and the depth.
    pub fn choose_in(
        run: &'a Run,
        suite: Suite,
        inputs: Inputs,
        code: &dyn Today,
        layout: impl FnOnce(&Inputs, Option<usize>) -> Result<Layout, String>,
    ) -> Result<Self, Error> {
        Self::choose_by(run.records(&suite.scope), run, suite, inputs, code, layout)
    }

    /// The same, where the adapter has called [`Run::records`] for the suite's scope while it read its code.
    pub fn choose_by(
        records: Result<Records, Error>,
        run: &'a Run,
        suite: Suite,
        mut inputs: Inputs,
        code: &dyn Today,
        layout: impl FnOnce(&Inputs, Option<usize>) -> Result<Layout, String>,
    ) -> Result<Self, Error> {
        let Suite { scope, noun, units, recorder, lanes } = suite;
        let time = now();
        let (records, is_lost) = records.map(|records| (records, false)).unwrap_or_else(|error| {
            run.warn(format!("{error}; every test of {scope} runs"));
            (Records::default(), true)
        });
        let unmatched = choice::unmatched(run, &noun, &units, &records);
        let settings = run.project.settings.loosened(&unmatched);
        inputs.loosen(unmatched);
        let not_before = settings.max_record_age.map_or(0, crate::store::not_before);
        let selector = Selector::new(&records, &inputs.with_code(code), recorder, not_before);
        let layout =
            |depth| if is_lost { Err("the records may tell of failures".to_owned()) } else { layout(&inputs, depth) };
        let choice = choice::Choice { run, scope: &scope, settings: &settings, records: &records, selector: &selector };
        let reasons = choice.reasons(&units, &inputs.keys_of_unknown_tests(), layout);
        let decide = |(name, reason): (String, Reason)| {
            let candidate = selector.candidate(&name, &reason, |key| code.is_part_of(key, &name));
            let (selected, expected_ms) = (reason.runs(), selector.expected_ms(&name));
            let unaffected = matches!(reason, Reason::Unchanged | Reason::Unreached { .. });
            (UnitReport { name, selected, reason, unaffected, expected_ms, outcome: None, rank: 0 }, candidate)
        };
        let (mut units, candidates): (Vec<UnitReport>, Vec<Candidate>) =
            units.into_par_iter().zip(reasons).map(decide).unzip();
        order(&candidates).into_iter().zip(1..).for_each(|(index, rank)| units[index].rank = rank);
        let is_ordered = run.options.order && candidates.iter().any(|it| it.dependencies > 0 || *it != candidates[0]);
        let is_ordered = is_ordered && units.iter().any(|unit| unit.selected);
        let mut report = ScopeReport::new(scope, noun, run.options.mode, time, units);
        report.notes.extend(records.note_on_other_key(&report.units, &|key: &Key| inputs.checksum(key, code)));
        let (folder, gate) = (run.scratch_folder()?, Gate::default());
        let mut execution = Self { run, inputs, recorder, folder, report, gate, is_ordered, code: Vec::new() };
        execution.limit(lanes);
        Ok(execution)
    }

    /// The decisions so far.
    pub fn units(&self) -> &[UnitReport] {
        &self.report.units
    }

    /// The inputs that the choice was made against.
    pub fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    /// An empty folder for this execution's traces.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Runs some skipped units after all: those for which `reason` gives one. One that a budget left keeps its own.
    pub fn add(&mut self, reason: impl Fn(&str) -> Option<Reason>) {
        for unit in self.report.units.iter_mut().filter(|unit| !unit.selected) {
            match reason(&unit.name) {
                Some(_) if unit.is_left() => (unit.selected, unit.outcome) = (true, None),
                Some(reason) => (unit.selected, unit.unaffected, unit.reason) = (true, false, reason),
                None => {}
            }
        }
    }

    /// Takes back the units that are not expected to fit the budget, so that only its clock leaves any.
    pub fn leave_by_clock_only(&mut self) {
        for unit in self.report.units.iter_mut().filter(|unit| !unit.selected && unit.is_left()) {
            (unit.selected, unit.outcome) = (true, None);
        }
    }

    /// Skips nothing, not even for a budget or after a failure, and says why.
    pub fn run_in_full(&mut self, why: &str) {
        self.gate = Gate::default();
        self.add(|_| Some(Reason::Forced { why: "this execution runs in full".to_owned() }));
        self.note(format!("runs in full: {why}"));
    }

    /// Notes where the project's compiled code is, for `analyze`.
    pub fn built_from(&mut self, code: Vec<PathBuf>) {
        self.code = code;
    }

    /// Tells people something about this execution.
    pub fn note(&mut self, note: String) {
        self.report.notes.push(note);
    }

    /// Makes the choice final and shows it.
    pub fn announce(&mut self) {
        let flag = match self.run.options.mode {
            Mode::All => Some("--all"),
            Mode::Verify => Some("--verify"),
            Mode::Select | Mode::Plan => None,
        };
        if let Some(flag) = flag {
            for unit in self.report.units.iter_mut().filter(|unit| !unit.selected && !unit.is_elsewhere()) {
                (unit.selected, unit.reason) = (true, Reason::Forced { why: format!("{flag} skips nothing") });
            }
        }
        if self.gate.has_stopped() {
            self.leave(Limit::FailFast, |_| true);
        }
        self.report.changing = self.changing();
        self.report.started_ms =
            self.inputs.started.duration_since(UNIX_EPOCH).map_or(0, |time| time.as_millis() as u64);
        self.report.choosing_ms = self.run.joined.elapsed().as_millis() as u64;
        self.run.observer.selected(&self.report, &self.run.options);
        self.publish();
    }

    /// Puts the execution aside, to be sent as JSON to another process of the run.
    pub fn suspend(self) -> Suspended {
        let Self { inputs, recorder, folder, report, gate, is_ordered, .. } = self;
        // The cache only spares work, and `finish` reports a store that cannot be written.
        _ = inputs.save_cache();
        Suspended { stock: inputs.into_stock(), recorder, folder, report, gate, is_ordered }
    }

    /// Takes up an execution. Of `surroundings` only the paths count: the values stay those of the choice.
    pub fn resume(run: &'a Run, suspended: Suspended, surroundings: &Surroundings) -> Self {
        let Suspended { stock, recorder, folder, report, gate, is_ordered } = suspended;
        let inputs = Inputs::new(run, &report.scope, surroundings).with_stock(stock);
        Self { run, inputs, recorder, folder, report, gate, is_ordered, code: Vec::new() }
    }

    /// Drops the units that the build turned out not to want, as when its own filter came after the choice.
    pub fn retain(&mut self, wanted: impl Fn(&str) -> bool) {
        self.report.units.retain(|unit| wanted(&unit.name));
        self.publish();
    }

    /// All that is decided so far.
    pub fn report(&self) -> &ScopeReport {
        &self.report
    }

    /// The inputs that cause runs now, each with the number of runs in a row in which it has.
    fn changing(&self) -> Vec<(Key, u32)> {
        let changed = self.report.units.iter().flat_map(|unit| match &unit.reason {
            Reason::Changed { keys, .. } => keys.as_slice(),
            _ => &[],
        });
        let inputs: BTreeSet<&Key> = changed.filter(|key| !key.kind.is_code()).collect();
        if inputs.is_empty() {
            return Vec::new();
        }
        let before = self.run.project.store.report(&self.report.scope).ok().flatten();
        // A plan records nothing, so the next run meets the same changes again.
        let step = u32::from(before.as_ref().is_none_or(|report| report.mode != Mode::Plan));
        let before: BTreeMap<Key, u32> = before.into_iter().flat_map(|report| report.changing).collect();
        inputs.into_iter().map(|key| (key.clone(), before.get(key).map_or(1, |runs| runs + step))).collect()
    }

    fn publish(&self) {
        let name = self.folder.file_name().unwrap_or_default().to_string_lossy();
        if let Err(error) = self.run.publish(&name, &self.report) {
            self.run.warn(error.to_string());
        }
    }
}

/// The time in seconds since 1970.
pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs())
}
