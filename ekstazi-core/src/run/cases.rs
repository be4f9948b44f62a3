//! The cases of an execution's units: those that ran, for the records, and those that were skipped, for the build's reports.

use super::{Execution, TestResults};
use crate::model::{CaseReport, CaseStatus, UnitReport, unit_name};
use crate::secrets::is_secret_file;
use crate::store::{Dependency, Fact};

impl Execution<'_> {
    /// The cases of the units of this shard that did not run, as their last passes had them. Each is marked as skipped. A unit
    /// whose cases are not known has one of its own name. Before the tests start, `results` are empty.
    pub fn skipped_cases(&self, results: &TestResults) -> Vec<CaseReport> {
        let or_own = |(unit, why): (&UnitReport, String)| {
            let (class, name) = unit_name::split(&unit.name).unwrap_or((&unit.name, &unit.name));
            let cases = self.last_passes.cases(&unit.name, &why);
            if cases.is_empty() && !unit.empty {
                vec![CaseReport::new(class, name, CaseStatus::Skipped { why })]
            } else {
                cases
            }
        };
        self.left_out(results).flat_map(or_own).collect()
    }

    /// The fact of the cases of a pass that has these dependencies.
    pub(super) fn case_fact<'d>(
        &self,
        cases: &[CaseReport],
        used: impl Iterator<Item = &'d Dependency> + Clone,
    ) -> Fact {
        let knows_any_secret = used.clone().any(|(key, _)| !key.kind.is_code() && is_secret_file(&key.name));
        let is_method = |name: &str| {
            let member = format!("#{}(", name.rsplit('.').next().unwrap_or(name));
            used.clone().any(|(key, _)| key.kind.is_code() && key.name.contains(&member))
        };
        let without_secrets = |(case, number): (&CaseReport, usize)| CaseReport {
            name: self.secret_values.case_name(&case.name, number, knows_any_secret.then_some(&is_method)),
            ..case.clone()
        };
        Fact::of_cases(cases.iter().zip(1..).map(without_secrets))
    }

    /// Puts the cases of all units into the report, if the run asks for that.
    pub(super) fn report_cases(&mut self, results: &mut TestResults) {
        if self.run.options.reports_cases {
            let skipped =
                self.left_out(results).map(|(unit, why)| (unit.name.clone(), self.last_passes.cases(&unit.name, &why)));
            let skipped = Vec::from_iter(skipped);
            results.cases.extend(skipped);
            for unit in &mut self.report.units {
                unit.cases = results.cases.remove(&unit.name).unwrap_or_default();
            }
        }
    }

    /// The units of this shard that do not run, each with the reason.
    fn left_out(&self, results: &TestResults) -> impl Iterator<Item = (&UnitReport, String)> {
        self.report.own_units().filter_map(|unit| {
            match results.was_deferred(&unit.name) && !results.cases.contains_key(&unit.name) {
                true => Some((unit, unit.why_deferred())),
                false => (!unit.selected || unit.is_deferred()).then(|| (unit, unit.why_skipped())),
            }
        })
    }
}
