//! What an adapter learnt from the traces of one execution.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::inputs::Inputs;
use crate::model::{CaseReport, Key, UnitCoverage};
use crate::run::MethodCoverage;
use crate::secrets;
use crate::store::{NonPass, Origins};
use crate::trace::{Input, Trace, UnitTrace};

/// A number that stands for a key within one [`TestResults`].
pub type KeyId = usize;

/// The results of the units that ran. A unit that ran in several processes passes only if it did in all.
#[derive(Debug, Default)]
pub struct TestResults {
    pub(crate) keys: Vec<Key>,
    ids: FxHashMap<Key, KeyId>,
    pub(crate) units: BTreeMap<String, Result<(u64, Vec<KeyId>), NonPass>>,
    deferred: BTreeSet<String>,
    pub(crate) coverage: Option<MethodCoverage>,
    pub(crate) cases: BTreeMap<String, Vec<CaseReport>>,
    pub(crate) hits: BTreeMap<String, UnitCoverage>,
    /// Why no unit's hits can be kept.
    pub(crate) hits_are_lost: Option<String>,
    pub(crate) tolerates_failures: bool,
    pub(crate) origins: BTreeMap<String, Origins>,
    pub(crate) readers: Vec<(Key, String)>,
    /// Why processes could not be traced, by the start of their keys' names.
    pub(crate) untraced: BTreeMap<String, String>,
}

impl TestResults {
    /// The number for a key.
    pub fn id(&mut self, key: Key) -> KeyId {
        *self.ids.entry(secrets::without_secrets(key)).or_insert_with_key(|key| {
            self.keys.push(key.clone());
            self.keys.len() - 1
        })
    }

    /// The numbers for the keys of an input that a trace names, or why its users cannot be recorded.
    pub fn ids_of<State, Note>(
        &mut self,
        input: &Input,
        trace: &Trace<State, Note>,
        inputs: &Inputs,
    ) -> Result<Vec<KeyId>, String> {
        let keys = match input {
            Input::File(used) if inputs.lists_temporary_folder(used) => Vec::new(),
            Input::File(used) => inputs.file_keys(used, &trace.outputs)?,
            Input::Key(key) => vec![key.clone()],
        };
        Ok(keys.into_iter().map(|key| self.id(key)).collect())
    }

    /// Adds a pass that took `ms` milliseconds and used these keys.
    pub fn pass(&mut self, unit: &str, ms: u64, keys: Vec<KeyId>) {
        if let Ok((total, all)) = self.units.entry(unit.to_owned()).or_insert(Ok((0, Vec::new()))) {
            *total = total.saturating_add(ms);
            all.extend(keys);
        }
    }

    /// Says where the keys of a unit's pass came from, for `ekstazi why`.
    pub fn add_origins(&mut self, unit: &str, origins: Origins) {
        self.origins.entry(unit.to_owned()).or_default().join(origins);
    }

    /// Says which code used which input, in the form of [`Trace::readers`]. That code is named if the input keeps tests
    /// from being skipped.
    pub fn add_readers(&mut self, readers: impl IntoIterator<Item = (Key, String)>) {
        self.readers.extend(readers.into_iter().map(|(key, reader)| (secrets::without_secrets(key), reader)));
    }

    /// Says why the things whose `Outside` keys start with this text could not be traced. The user is told if that makes
    /// a test run always.
    pub fn explain_untraced(&mut self, start: &str, why: &str) {
        self.untraced.insert(start.to_owned(), why.to_owned());
    }

    /// All keys that have an id.
    pub fn keys(&self) -> &[Key] {
        &self.keys
    }

    /// How long a unit took, if it has only passed so far.
    pub fn passed_ms(&self, unit: &str) -> Option<u64> {
        Some(self.units.get(unit)?.as_ref().ok()?.0)
    }

    /// Adds an outcome other than a pass, which overrides any pass. If there are several, the most severe is kept.
    pub fn add_outcome(&mut self, unit: &str, non_pass: NonPass) {
        if !matches!(self.units.get(unit), Some(Err(earlier)) if earlier.severity() >= non_pass.severity()) {
            self.units.insert(unit.to_owned(), Err(non_pass));
        }
    }

    /// Adds a unit's result from a trace. `keys` is called only if the unit passed and can be recorded.
    pub fn add_from_trace(
        &mut self,
        name: &str,
        unit: &UnitTrace,
        trace: &Trace,
        keys: impl FnOnce() -> Result<Vec<KeyId>, String>,
    ) {
        if unit.failed || trace.failed_outside_units {
            return self.add_outcome(name, NonPass::Failed);
        }
        if unit.deferred {
            return self.defer(name);
        }
        match unit.incomplete.clone().or_else(|| trace.unrecordable.clone()).map_or_else(keys, Err) {
            Ok(keys) => self.pass(name, unit.ms, keys),
            Err(why) => self.add_outcome(name, NonPass::Unrecorded(why)),
        }
    }

    /// Whether the unit has a result, or was deferred.
    pub fn knows(&self, unit: &str) -> bool {
        self.units.contains_key(unit) || self.deferred.contains(unit)
    }

    /// Notes that the admission check kept a unit, or a part of it, from starting. Of its results, only a failure
    /// counts.
    pub fn defer(&mut self, unit: &str) {
        self.deferred.insert(unit.to_owned());
    }

    /// Adds the method coverage, from which untested changes are reported. Do not call this if some executed methods
    /// may be missing.
    pub fn add_coverage(&mut self, coverage: MethodCoverage) {
        self.coverage = Some(coverage);
    }

    /// Adds a case that the build reported for a unit.
    pub fn add_case(&mut self, unit: &str, case: CaseReport) {
        self.cases.entry(unit.to_owned()).or_default().push(case);
    }

    /// Adds what a coverage tool saw of a unit in one process. Call it for each pass, even one without hits.
    pub fn add_hits(&mut self, unit: &str, coverage: UnitCoverage) {
        self.hits.entry(unit.to_owned()).or_default().join(coverage);
    }

    /// Notes that some hits may be missing, so that no pass of this execution can stand in for a measured run.
    pub fn lose_hits(&mut self, why: String) {
        self.hits_are_lost.get_or_insert(why);
    }

    /// Notes that the runner exited with success despite any failures. `--fail-fast` then does not stop later
    /// executions, whose own failures could still fail the build.
    pub fn tolerate_failures(&mut self) {
        self.tolerates_failures = true;
    }

    pub(crate) fn was_deferred(&self, unit: &str) -> bool {
        self.deferred.contains(unit) && !matches!(self.units.get(unit), Some(Err(NonPass::Failed | NonPass::Retried)))
    }
}
