//! The order of an execution's units, and the limits that may defer some of them to the next run.

use super::Execution;
use crate::config::Budget;
use crate::model::{Limit, Mode, Outcome, UnitReport};
use crate::run::Run;
use crate::select::{Admission, Deadline, budget};

const CLOCK_FILE: &str = "clock";
const STOP_FILE: &str = "stop";

impl Execution<'_> {
    /// The selected units, in the order in which the runner should start them. `None` means that the runner keeps its
    /// own order: the user has turned ordering off, or nothing sets the units apart, as on a first run.
    pub fn order(&self) -> Option<Vec<&str>> {
        self.is_ordered.then(|| self.selected().into_iter().map(|unit| unit.name.as_str()).collect())
    }

    /// The selected units, the most urgent first.
    pub fn selected(&self) -> Vec<&UnitReport> {
        self.report.selected()
    }

    /// The check that the runner must make before it starts each unit. Report a refused unit with
    /// [`TestResults::defer`].
    ///
    /// [`TestResults::defer`]: crate::run::TestResults::defer
    pub fn admission(&self) -> &Admission {
        &self.admission
    }

    /// Sets up the admission check, and defers the units that are not expected to fit the budget.
    pub(super) fn apply_limits(&mut self, workers: usize) {
        let options = &self.run.options;
        self.admission.stop = options.fail_fast.then(|| self.run.folder.join(STOP_FILE));
        let Some(budget) = options.budget.filter(|_| matches!(options.mode, Mode::Select | Mode::DryRun)) else {
            return;
        };
        // An unreadable report only leaves more of the budget. `ekstazi run` reports the error at its end.
        let earlier = Run::reports_in(&self.run.folder).unwrap_or_default();
        let earlier: Vec<_> = earlier.iter().filter_map(|report| report.budget).collect();
        let all: Vec<_> = self.report.own_units().map(|unit| unit.expected_ms).collect();
        let order = self.selected();
        let times: Vec<_> = order.iter().map(|unit| unit.expected_ms).collect();
        let allowance = budget::allowance(budget, &all, &times, workers, &earlier);
        if let Some(first) = order.get(allowance.units).map(|unit| unit.rank) {
            self.defer(Limit::Budget, |unit| unit.rank >= first);
        }
        self.report.budget = Some(allowance.spending);
        self.admission.deadline = allowance.clock_ms.map(|ms| Deadline { clock: self.folder.join(CLOCK_FILE), ms });
    }

    /// Takes selected units out of this run. Their records do not change, so the next run selects them again.
    pub(super) fn defer(&mut self, by: Limit, is_deferred: impl Fn(&UnitReport) -> bool) {
        for unit in self.report.units.iter_mut().filter(|unit| unit.selected && is_deferred(unit)) {
            (unit.selected, unit.outcome) = (false, Some(Outcome::Deferred { by }));
        }
    }

    /// Tells later executions of the time that this one took, and of its failures.
    pub(super) fn report_time_and_failures(&mut self, tolerates_failures: bool) {
        let outcomes = || self.report.units.iter().filter_map(|unit| unit.outcome.as_ref());
        if !tolerates_failures && outcomes().any(|outcome| *outcome == Outcome::Failed) {
            self.admission.fail();
        }
        // The deadline's clock includes ekstazi's work after the last test. The units' own times do not, but only
        // passes have a time.
        let own_times = outcomes().try_fold(0_u64, |sum, outcome| match outcome {
            Outcome::Passed { ms } => Some(sum.saturating_add(*ms)),
            Outcome::Deferred { .. } => Some(sum),
            _ => None,
        });
        let ran_out = self.report.units.iter().any(|unit| unit.selected && unit.is_deferred());
        let on_clock = self.admission.deadline.as_ref().and_then(Deadline::elapsed_ms);
        let taken = on_clock.into_iter().chain(own_times.filter(|_| !ran_out)).min();
        if let (Some(Budget::Time(_)), Some(spending), Some(ms)) =
            (self.run.options.budget, &mut self.report.budget, taken)
        {
            spending.spent_ms = ms.max(spending.spent_ms.min(1));
        }
    }
}
