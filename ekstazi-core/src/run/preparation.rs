//! The first stage of an execution: from the records and the current checksums to a decision for each unit.

use std::thread::{self, JoinHandle};

use ekstazi_base::{Error, not_before, now};
use rayon::prelude::*;

use super::reasons::{self, Reasons};
use super::shared::read_records;
use super::{Choice, Execution, Run};
use crate::diff::Layout;
use crate::inputs::{Inputs, TestEnvironment};
use crate::model::{CurrentChecksums, Key, Reason, Scope, ScopeReport, UnitReport};
use crate::secrets::SecretValues;
use crate::select::last_passes::LastPasses;
use crate::select::order::{Candidate, order};
use crate::select::{Admission, Selector};
use crate::store::Records;

/// The units that a build is about to run.
#[derive(Debug)]
pub struct Suite {
    /// What they are called, in the plural.
    pub noun: String,
    /// Their names, in the runner's own order if that is known.
    pub units: Vec<String>,
    /// The version of the adapter's recorder. Raising it makes all earlier records invalid.
    pub recorder: u32,
    /// How many units the runner runs at once.
    pub workers: usize,
}

/// An execution whose units are not chosen yet. Every adapter starts here.
pub struct Preparation<'a> {
    /// The snapshot of the inputs. The adapter adds those on which every test depends.
    pub inputs: Inputs,
    run: &'a Run,
    scope: Scope,
    secret_values: SecretValues,
    /// A thread that reads the records while the adapter reads its code. It is `None` if no thread could be started.
    records: Option<JoinHandle<Result<Records, Error>>>,
}

impl<'a> Preparation<'a> {
    /// Call it once the build is done, and before any test starts.
    pub fn new(run: &'a Run, scope: Scope, environment: &TestEnvironment) -> Self {
        let (store, folder, own_scope) = (run.project.store.clone(), run.folder.clone(), scope.clone());
        let records = thread::Builder::new().spawn(move || read_records(&store, &folder, &own_scope)).ok();
        let secret_values = SecretValues::among(environment.variables.iter().chain(&environment.properties));
        Self { inputs: run.inputs(&scope, environment), run, scope, secret_values, records }
    }

    /// Decides on each unit. `code` gives the checksums for the kinds of key that belong to the ecosystem.
    ///
    /// `layout` is called only for selection by diff, with the inputs and the diff's depth. An adapter that cannot tell
    /// what its tests are built from passes [`Layout::unknown`].
    pub fn choose(
        self,
        suite: Suite,
        code: &dyn CurrentChecksums,
        layout: impl FnOnce(&Inputs, Option<usize>) -> Result<Layout, String>,
    ) -> Result<Choice<'a>, Error> {
        let Self { mut inputs, run, scope, secret_values, records } = self;
        let Suite { noun, units, recorder, workers } = suite;
        let time = now();
        let records = records.and_then(|reader| reader.join().ok()).unwrap_or_else(|| run.records(&scope));
        let is_lost = records.is_err();
        let records = records.unwrap_or_else(|error| {
            run.warn(format!("{error}; every test of {scope} runs"));
            Records::default()
        });
        let unmatched = reasons::unmatched(run, &noun, &units, &records);
        let settings = run.project.settings.loosened(&unmatched);
        inputs.loosen(unmatched);
        let oldest = settings.max_record_age.map_or(0, not_before);
        let selector = Selector::new(&records, &inputs.with_code(code), recorder, oldest);
        let layout = |depth| match is_lost {
            true => Err("--since cannot be used, because the unreadable records may include failures".to_owned()),
            false => layout(&inputs, depth),
        };
        let reasons = Reasons { run, scope: &scope, settings: &settings, records: &records, selector: &selector };
        let reasons = reasons.of(&units, &inputs.keys_of_unknown_tests(), layout);
        let decide = |(name, reason): (String, Reason)| {
            let candidate = selector.candidate(&name, &reason, |key| code.is_part_of(key, &name));
            let (expected_ms, passed_at) = (selector.expected_ms(&name), selector.passed_at(&name));
            (UnitReport { expected_ms, passed_at, ..UnitReport::new(name, reason) }, candidate)
        };
        let (mut units, candidates): (Vec<UnitReport>, Vec<Candidate>) =
            units.into_par_iter().zip(reasons).map(decide).unzip();
        for (index, rank) in order(&candidates).into_iter().zip(1..) {
            units[index].rank = rank;
        }
        let units_differ = candidates.iter().any(|it| it.dependencies > 0 || *it != candidates[0]);
        let is_ordered = run.options.order && units_differ && units.iter().any(|unit| unit.selected);
        let mut report = ScopeReport::new(scope, noun, run.options.mode, time, units);
        report.notes.extend(records.note_on_other_key(&report.units, &|key: &Key| inputs.checksum(key, code)));
        let past = |unit: &UnitReport| {
            Some((unit.name.clone(), selector.past(&unit.name, |key| code.is_part_of(key, &unit.name))?))
        };
        let units = report.units.par_iter().filter(|_| !records.facts.is_empty()).filter_map(past).collect();
        let mut execution = Execution {
            run,
            inputs,
            recorder,
            folder: run.scratch_folder()?,
            report,
            admission: Admission::default(),
            is_ordered,
            unrecordable: None,
            code: Vec::new(),
            last_passes: LastPasses { facts: records.facts, units },
            carrying: None,
            secret_values,
        };
        execution.apply_limits(workers);
        Ok(Choice::new(execution))
    }
}
