//! The cases of an execution's units: those that ran, for the records, and those that were skipped, for the build's reports.

use super::{Execution, TestResults};
use crate::model::{CaseReport, CaseStatus, UnitReport, unit_name};
use crate::secrets::is_secret_file;
use crate::store::{Dependency, Fact};

impl Execution<'_> {
    /// The units of this shard that are left out, each with the cases of its last pass, if that kept any. Each case is
    /// marked as skipped, with [`UnitReport::why_skipped`].
    pub fn skipped_cases(&self) -> impl Iterator<Item = (&UnitReport, Vec<CaseReport>)> {
        let skipped = self.report.own_units().filter(|unit| !unit.selected || unit.is_deferred());
        skipped.map(|unit| (unit, self.last_passes.cases(&unit.name, &unit.why_skipped())))
    }

    /// All those cases. A unit whose cases are not known has one of its own name.
    pub fn skipped_cases_or_units(&self) -> Vec<CaseReport> {
        let or_own = |(unit, cases): (&UnitReport, Vec<CaseReport>)| {
            let (class, name) = unit_name::split(&unit.name).unwrap_or((&unit.name, &unit.name));
            let own = || CaseReport::new(class, name, CaseStatus::Skipped { why: unit.why_skipped() });
            if cases.is_empty() && !unit.empty { vec![own()] } else { cases }
        };
        self.skipped_cases().flat_map(or_own).collect()
    }

    /// The fact of the cases of a pass that has these dependencies.
    pub(super) fn case_fact<'d>(&self, cases: &[CaseReport], mut used: impl Iterator<Item = &'d Dependency>) -> Fact {
        let knows_any_secret = used.any(|(key, _)| is_secret_file(&key.name) && !key.kind.is_code());
        let without_secrets = |(case, number): (&CaseReport, usize)| CaseReport {
            name: self.secret_values.case_name(&case.name, number, knows_any_secret),
            ..case.clone()
        };
        Fact::of_cases(cases.iter().zip(1..).map(without_secrets))
    }

    /// Puts the cases of all units into the report, if the run asks for that.
    pub(super) fn report_cases(&mut self, results: &mut TestResults) {
        if self.run.options.reports_cases {
            let skipped = Vec::from_iter(self.skipped_cases().map(|(unit, cases)| (unit.name.clone(), cases)));
            results.cases.extend(skipped);
            for unit in &mut self.report.units {
                unit.cases = results.cases.remove(&unit.name).unwrap_or_default();
            }
        }
    }
}
