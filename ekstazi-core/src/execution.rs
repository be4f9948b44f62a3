//! One execution of one scope's tests, from the choice to the records. Every adapter goes through here.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::inputs::Stock;
use crate::internal::{
    Checksum, Error, Findings, Inputs, Key, Kind, Mode, NamePatterns, Outcome, Passes, Reason, Records, Run, Scope,
    ScopeReport, Selector, Setback, Surroundings, Today, UnitReport,
};

/// A unit that the build no longer lists is forgotten after this many seconds.
const ABSENT_UNIT_AGE: u64 = 90 * 24 * 60 * 60;

/// The units that a build is about to run.
#[derive(Debug)]
pub struct Suite {
    /// Where their records are.
    pub scope: Scope,
    /// What they are called, in the plural.
    pub noun: String,
    /// Their names.
    pub units: Vec<String>,
    /// The version of the adapter's recorder. Raising it retires all earlier records.
    pub recorder: u32,
}

/// An execution whose units have been chosen.
pub struct Execution<'a> {
    run: &'a Run,
    inputs: Inputs,
    recorder: u32,
    folder: PathBuf,
    report: ScopeReport,
}

/// An announced execution, for a runner whose tests are chosen in one process and end in another.
#[derive(Serialize, Deserialize)]
pub struct Suspended {
    stock: Stock,
    recorder: u32,
    folder: PathBuf,
    report: ScopeReport,
}

impl<'a> Execution<'a> {
    /// Chooses among the units. `code` answers for the kinds of key that belong to the ecosystem.
    pub fn choose(run: &'a Run, suite: Suite, inputs: Inputs, code: &dyn Today) -> Result<Self, Error> {
        let Suite { scope, noun, units, recorder } = suite;
        let (settings, time) = (&run.project.settings, now());
        let records = run.project.store.records(&scope).unwrap_or_else(|error| {
            run.warn(format!("{error}; every test of {scope} runs"));
            Records::default()
        });
        let not_before = settings.max_record_age.map_or(0, |age| (time + 1).saturating_sub(age.as_secs()));
        let selector = Selector::new(&records, &|key: &Key| inputs.checksum(key, code), recorder, not_before);
        let decide = |name: String| {
            let reason = match selector.decide(&name) {
                Reason::Unchanged if settings.always_run.matches_unit(&name) => Reason::AlwaysRun,
                Reason::Unchanged => settings.rc.reason_to_run(&name, &run.options).unwrap_or(Reason::Unchanged),
                reason => reason,
            };
            let (selected, expected_ms) = (reason.runs(), selector.expected_ms(&name));
            UnitReport { name, selected, reason, unaffected: !selected, expected_ms, outcome: None }
        };
        let units = units.into_par_iter().map(decide).collect();
        let mode = run.options.mode;
        let report =
            ScopeReport { scope, noun, mode, time, choosing_ms: 0, units, notes: Vec::new(), changing: Vec::new() };
        Ok(Self { run, inputs, recorder, folder: run.scratch_folder()?, report })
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

    /// Runs some skipped units after all: those for which `reason` gives one.
    pub fn add(&mut self, reason: impl Fn(&str) -> Option<Reason>) {
        for unit in self.report.units.iter_mut().filter(|unit| !unit.selected) {
            if let Some(reason) = reason(&unit.name) {
                (unit.selected, unit.unaffected, unit.reason) = (true, false, reason);
            }
        }
    }

    /// Skips nothing, and says why.
    pub fn run_in_full(&mut self, why: &str) {
        self.add(|_| Some(Reason::Forced { why: "this execution runs in full".to_owned() }));
        self.note(format!("runs in full: {why}"));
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
            for unit in self.report.units.iter_mut().filter(|unit| !unit.selected) {
                (unit.selected, unit.reason) = (true, Reason::Forced { why: format!("{flag} skips nothing") });
            }
        }
        self.report.changing = self.changing();
        self.report.choosing_ms = self.inputs.started.elapsed().map_or(0, |time| time.as_millis() as u64);
        self.run.observer.selected(&self.report, &self.run.options);
        self.publish();
    }

    /// Puts the execution aside, to be sent as JSON to another process of the run.
    pub fn suspend(self) -> Suspended {
        let Self { inputs, recorder, folder, report, .. } = self;
        // The cache only spares work, and `finish` reports a store that cannot be written.
        _ = inputs.save_cache();
        Suspended { stock: inputs.into_stock(), recorder, folder, report }
    }

    /// Takes up an execution. Of `surroundings` only the paths count: the values stay those of the choice.
    pub fn resume(run: &'a Run, suspended: Suspended, surroundings: &Surroundings) -> Self {
        let Suspended { stock, recorder, folder, report } = suspended;
        let inputs = Inputs::new(run, &report.scope, surroundings).with_stock(stock);
        Self { run, inputs, recorder, folder, report }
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

    /// Records the passes and revokes what the failures refute. A selected unit of which
    /// nothing was found gets no record, for the reason `unheard`.
    pub fn finish(self, findings: Findings, unheard: &str, code: &dyn Today) {
        let (run, scope) = (self.run, self.report.scope.clone());
        if let Err(error) = self.try_finish(findings, unheard, code) {
            run.warn(format!("{error}; this run of {scope} may not be remembered"));
        }
    }

    pub(crate) fn try_finish(
        mut self,
        mut findings: Findings,
        unheard: &str,
        code: &dyn Today,
    ) -> Result<ScopeReport, Error> {
        let today = |key: &Key| self.inputs.checksum(key, code);
        let mut setbacks = Vec::new();
        let mut passes = Passes::default();
        if self.run.options.mode != Mode::Plan {
            let selected = self.report.units.iter().filter(|unit| unit.selected);
            let unheard_of: Vec<&UnitReport> = selected.filter(|unit| !findings.knows(&unit.name)).collect();
            unheard_of.iter().for_each(|unit| findings.set_back(&unit.name, Setback::Unrecorded(unheard.to_owned())));
            (passes, setbacks) = self.settle(findings, &today);
        }
        let stored = self.store(&passes, &setbacks, &today);
        let mut outcomes: BTreeMap<String, Outcome> = BTreeMap::new();
        outcomes.extend(passes.units.into_iter().map(|(unit, ms, _)| (unit, Outcome::Passed { ms })));
        outcomes.extend(setbacks.into_iter().map(|(unit, setback)| (unit, setback.into())));
        if !outcomes.is_empty() {
            self.report.units.iter_mut().for_each(|unit| unit.outcome = outcomes.remove(&unit.name));
            self.publish();
        }
        let save = || self.run.project.store.save_report(&self.report).and_then(|()| self.inputs.save_cache());
        stored.and_then(|()| if self.run.options.read_only { Ok(()) } else { save() })?;
        Ok(self.report)
    }

    /// Gives each passed unit its checksums. A unit with a dependency that has none is not recorded.
    fn settle(&self, mut findings: Findings, today: &dyn Today) -> (Passes, Vec<(String, Setback)>) {
        let setting: Vec<usize> = self.inputs.setting_keys().map(|key| findings.id(key)).collect();
        let ids = |(tests, keys): (_, Vec<Key>)| (tests, keys.into_iter().map(|key| findings.id(key)).collect());
        let tables: Vec<(&NamePatterns, Vec<usize>)> = self.inputs.declared_keys().map(ids).collect();
        let steady = self.inputs.declared_are_steady();
        let mut results = std::mem::take(&mut findings.units);
        let mut listed = Vec::new();
        for unit in &self.report.units {
            match results.remove(&unit.name) {
                // Another unit may run a part of a skipped one, which proves nothing but a failure.
                Some(Ok(_) | Err(Setback::Unrecorded(_))) if !unit.selected => {}
                Some(result) => {
                    listed.push((unit.name.clone(), findings.id(Key::new(Kind::Declared, &unit.name)), result))
                }
                None => {}
            }
        }
        let checksum = |key: &Key| today.checksum(key).or((key.kind == Kind::Outside).then_some(Checksum::ABSENT));
        let checksums: Vec<Option<Checksum>> = findings.keys.par_iter().map(checksum).collect();
        let (mut passes, mut setbacks) = (Passes::default(), Vec::new());
        for (unit, declared, result) in listed {
            let pass = result.and_then(|(ms, mut used)| {
                used.extend(setting.iter().chain([&declared]));
                used.extend(tables.iter().filter(|(tests, _)| tests.matches_unit(&unit)).flat_map(|(_, ids)| ids));
                match used.iter().find(|&&id| checksums[id].is_none()) {
                    Some(&id) => Err(Setback::Unrecorded(format!("{} cannot be read", findings.keys[id]))),
                    None if !steady => {
                        Err(Setback::Unrecorded("an input that ekstazi.toml declares changed during the run".into()))
                    }
                    None => Ok((ms, used)),
                }
            });
            match pass {
                Ok((ms, used)) => passes.units.push((unit, ms, used)),
                Err(setback) => setbacks.push((unit, setback)),
            }
        }
        passes.dependencies =
            findings.keys.into_iter().zip(checksums).map(|(key, sum)| (key, sum.unwrap_or(Checksum::ABSENT))).collect();
        (passes, setbacks)
    }

    fn store(&self, passes: &Passes, setbacks: &[(String, Setback)], today: &dyn Today) -> Result<(), Error> {
        if self.run.options.read_only || (passes.units.is_empty() && setbacks.is_empty()) {
            return Ok(());
        }
        let listed: BTreeSet<&str> = self.report.units.iter().map(|unit| unit.name.as_str()).collect();
        let time = now();
        self.run.project.store.update(&self.report.scope, |records| {
            records.add(passes, time, self.recorder);
            for (unit, setback) in setbacks {
                records.set_back(unit, setback.clone(), today, time);
            }
            records.retain_units(|unit, last_run| {
                listed.contains(unit) || time.saturating_sub(last_run) < ABSENT_UNIT_AGE
            });
        })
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

impl From<Setback> for Outcome {
    fn from(setback: Setback) -> Self {
        match setback {
            Setback::Failed => Self::Failed,
            Setback::Retried => Self::Retried,
            Setback::Unrecorded(why) => Self::Unrecorded { why },
        }
    }
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs())
}
