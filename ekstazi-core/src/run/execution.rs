//! The third stage of an execution: the tests run. `schedule.rs` has its order and limits, and `finishing.rs` its end.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Run;
use super::coverage::Carrying;
use crate::inputs::{InputSnapshot, Inputs, TestEnvironment};
use crate::model::{Reason, ScopeReport, UnitReport};
use crate::secrets::SecretValues;
use crate::select::Admission;
use crate::select::last_passes::LastPasses;

/// An execution whose choice has been announced.
#[must_use = "nothing is recorded until the execution is finished"]
pub struct Execution<'a> {
    pub(super) run: &'a Run,
    pub(super) inputs: Inputs,
    pub(super) recorder: u32,
    pub(super) folder: PathBuf,
    pub(super) report: ScopeReport,
    pub(super) admission: Admission,
    pub(super) is_ordered: bool,
    pub(super) unrecordable: Option<String>,
    pub(super) code: Vec<PathBuf>,
    pub(super) last_passes: LastPasses,
    pub(super) carrying: Option<Carrying>,
    pub(super) secret_values: SecretValues,
}

/// An execution that can be sent to another process, for a runner that lists its tests in one process and runs them in
/// others. It keeps nothing of earlier passes' cases and coverage.
#[derive(Serialize, Deserialize)]
pub struct Suspended {
    snapshot: InputSnapshot,
    recorder: u32,
    folder: PathBuf,
    report: ScopeReport,
    admission: Admission,
    is_ordered: bool,
    unrecordable: Option<String>,
}

impl<'a> Execution<'a> {
    /// The decisions.
    pub fn units(&self) -> &[UnitReport] {
        &self.report.units
    }

    /// The decisions, with their scope.
    pub fn report(&self) -> &ScopeReport {
        &self.report
    }

    /// The inputs that the choice was made against.
    pub fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    /// An empty folder for this execution's traces.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Why no pass will be recorded, if a trigger has said so.
    pub fn unrecordable(&self) -> Option<&str> {
        self.unrecordable.as_deref()
    }

    /// Corrects the report when the runner ran skipped units after all. `reason` returns a reason for each such unit.
    pub fn ran_anyway(&mut self, reason: impl Fn(&str) -> Option<Reason>) {
        self.select(reason);
    }

    /// Corrects the report when the runner ran every unit after all.
    pub fn ran_in_full(&mut self, why: &str) {
        self.select_all(why);
    }

    /// Says anew which units hold no test. This changes only how they are counted.
    pub fn mark_empty(&mut self, is_empty: impl Fn(&UnitReport) -> bool) {
        for unit in &mut self.report.units {
            unit.empty = is_empty(unit);
        }
    }

    /// Drops the units that the build does not want, as when it applies its own filter after the choice.
    pub fn retain(&mut self, wanted: impl Fn(&str) -> bool) {
        self.report.units.retain(|unit| wanted(&unit.name));
        self.report.obstacles.retain_mut(|obstacle| {
            obstacle.units.retain(|unit| wanted(unit));
            !obstacle.units.is_empty()
        });
        self.publish();
    }

    /// Suspends the execution, to be sent as JSON to another process of the run.
    pub fn suspend(self) -> Suspended {
        let Self { inputs, recorder, folder, report, admission, is_ordered, unrecordable, .. } = self;
        // The cache only saves time, and `finish` reports a store that cannot be written.
        _ = inputs.save_cache();
        Suspended { snapshot: inputs.into_snapshot(), recorder, folder, report, admission, is_ordered, unrecordable }
    }

    /// Continues a suspended execution. The checksums of variables and properties come from the snapshot. Their values
    /// in `environment` only keep secrets out of the names of cases.
    pub fn resume(run: &'a Run, suspended: Suspended, environment: &TestEnvironment) -> Self {
        let Suspended { snapshot, recorder, folder, report, admission, is_ordered, unrecordable } = suspended;
        let inputs = run.inputs(&report.scope, environment).with_snapshot(snapshot);
        let secret_values = SecretValues::among(environment.variables.iter().chain(&environment.properties));
        let (code, last_passes, carrying) = Default::default();
        Self {
            run,
            inputs,
            recorder,
            folder,
            report,
            admission,
            is_ordered,
            unrecordable,
            code,
            last_passes,
            carrying,
            secret_values,
        }
    }

    pub(super) fn select(&mut self, reason: impl Fn(&str) -> Option<Reason>) {
        for unit in self.report.units.iter_mut().filter(|unit| !unit.selected) {
            match reason(&unit.name) {
                Some(_) if unit.is_deferred() => (unit.selected, unit.outcome) = (true, None),
                Some(reason) => (unit.selected, unit.unaffected, unit.reason) = (true, false, reason),
                None => {}
            }
        }
    }

    /// Selects every unit, turns off the budget and `--fail-fast`, and adds a note that says why.
    pub(super) fn select_all(&mut self, why: &str) {
        self.admission = Admission::default();
        self.select(|_| Some(Reason::Forced { why: "this execution runs in full".to_owned() }));
        self.report.notes.push(format!("runs in full: {why}"));
    }

    /// Leaves the report where the process that started the run will find it.
    pub(super) fn publish(&self) {
        let name = self.folder.file_name().unwrap_or_default().to_string_lossy();
        if let Err(error) = self.run.publish(&name, &self.report) {
            self.run.warn(error.to_string());
        }
    }
}
