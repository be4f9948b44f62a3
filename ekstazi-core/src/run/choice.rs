//! The second stage of an execution: the adapter's own reasons to run more than selection would.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use super::{Execution, flaky};
use crate::model::{Key, Limit, Mode, Reason, ScopeReport, Trigger, UnitReport};
use crate::select::Admission;

/// The decisions before they are final. Each change can only select more units.
#[must_use = "nothing runs until the choice is announced"]
pub struct Choice<'a> {
    pub(super) execution: Execution<'a>,
    /// Whether a trigger has forbidden skipping. Only the first such trigger is shown.
    is_full: bool,
}

impl<'a> Choice<'a> {
    pub(super) fn new(execution: Execution<'a>) -> Self {
        Self { execution, is_full: false }
    }

    /// The decisions so far.
    pub fn units(&self) -> &[UnitReport] {
        self.execution.units()
    }

    /// The decisions so far, with their scope.
    pub fn report(&self) -> &ScopeReport {
        self.execution.report()
    }

    /// The limits that may still defer a unit.
    pub fn admission(&self) -> &Admission {
        self.execution.admission()
    }

    /// Does what [the table of triggers](Trigger::policy) says. Only the first trigger is shown, so apply the most
    /// important one first.
    pub fn apply(&mut self, trigger: &Trigger) {
        let policy = self.execution.run.policy(trigger);
        if !policy.may_skip && !self.is_full {
            self.is_full = true;
            self.execution.select_all(&trigger.to_string());
        }
        if !policy.may_record {
            self.execution.unrecordable.get_or_insert_with(|| trigger.to_string());
        }
    }

    /// Selects each skipped unit for which `reason` returns a reason. A deferred unit keeps its own reason.
    pub fn add(&mut self, reason: impl Fn(&str) -> Option<Reason>) {
        self.execution.select(reason);
    }

    /// Selects again the units that the budget's estimate dropped. Only the real deadline may now defer one.
    pub fn defer_by_deadline_only(&mut self) {
        for unit in self.execution.report.units.iter_mut().filter(|unit| !unit.selected && unit.is_deferred()) {
            (unit.selected, unit.outcome) = (true, None);
        }
    }

    /// Notes where the project's compiled code is, for `ekstazi analyze`.
    pub fn built_from(&mut self, code: Vec<PathBuf>) {
        self.execution.code = code;
    }

    /// Marks the units that seem to hold no test. This changes only how they are counted.
    pub fn mark_empty(&mut self, is_empty: impl Fn(&UnitReport) -> bool) {
        self.execution.mark_empty(is_empty);
    }

    /// Adds a line that the user sees with the choice.
    pub fn note(&mut self, note: String) {
        self.execution.report.notes.push(note);
    }

    /// Makes the choice final, and shows it to the user.
    pub fn announce(mut self) -> Execution<'a> {
        self.execution.inputs.host_names.is_closed = true;
        let before = self.execution.run.project.store.report(&self.execution.report.scope).ok().flatten();
        let changing = self.changing(before.as_ref());
        let mut execution = self.execution;
        let run = execution.run;
        let flag = match run.options.mode {
            Mode::All => Some("--all"),
            Mode::Verify => Some("--verify"),
            Mode::Select | Mode::DryRun => None,
        };
        if let Some(flag) = flag {
            for unit in execution.report.units.iter_mut().filter(|unit| !unit.selected && !unit.is_elsewhere()) {
                (unit.selected, unit.reason) = (true, Reason::Forced { why: format!("{flag} skips nothing") });
            }
        }
        if execution.admission.has_stopped() {
            execution.defer(Limit::FailFast, |_| true);
        }
        let started = execution.inputs.started.duration_since(UNIX_EPOCH);
        execution.report.changing = changing;
        let (obstacles, flaky) = before.map(|report| (report.obstacles, report.flaky)).unwrap_or_default();
        execution.find_known_obstacles(obstacles);
        execution.report.flaky = flaky::remembered(flaky);
        execution.report.started_ms = started.map_or(0, |time| time.as_millis() as u64);
        execution.report.choosing_ms = run.joined.elapsed().as_millis() as u64;
        run.observer.selected(&execution.report, &run.options);
        execution.publish();
        execution
    }

    /// The changed inputs other than code that select tests now, each with the number of consecutive runs in which it
    /// has done so.
    fn changing(&self, before: Option<&ScopeReport>) -> Vec<(Key, u32)> {
        let changed = self.execution.report.units.iter().flat_map(|unit| match &unit.reason {
            Reason::Changed { keys, .. } => keys.as_slice(),
            _ => &[],
        });
        let inputs: BTreeSet<&Key> = changed.filter(|key| !key.kind.is_code()).collect();
        if inputs.is_empty() {
            return Vec::new();
        }
        // A dry run records nothing, so the next run sees the same changes and must not count them again.
        let step = u32::from(before.is_none_or(|report| report.mode != Mode::DryRun));
        let before: BTreeMap<Key, u32> = before.into_iter().flat_map(|report| report.changing.clone()).collect();
        inputs.into_iter().map(|key| (key.clone(), before.get(key).map_or(1, |runs| runs + step))).collect()
    }
}
