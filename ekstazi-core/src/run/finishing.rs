//! The end of an execution: turns the adapter's test results into outcomes and records.

use std::collections::BTreeMap;

use ekstazi_base::{Checksum, Error};
use rayon::prelude::*;

use super::Execution;
use super::coverage::Pairs;
use crate::config::NamePatterns;
use crate::model::{CurrentChecksums, Key, Kind, Limit, Mode, Outcome, ScopeReport};
use crate::run::TestResults;
use crate::store::{Fact, NonPass, Passes};

impl Execution<'_> {
    /// Records the passes, and revokes the records that would have skipped a failed unit. A selected unit without a
    /// result is not recorded, for the reason `why_unreported`.
    pub fn finish(self, results: TestResults, why_unreported: &str, code: &dyn CurrentChecksums) {
        let (run, scope) = (self.run, self.report.scope.clone());
        if let Err(error) = self.try_finish(results, why_unreported, code) {
            run.warn(format!("{error}; the results of {scope} may not have been saved"));
        }
    }

    pub(crate) fn try_finish(
        mut self,
        results: TestResults,
        why_unreported: &str,
        code: &dyn CurrentChecksums,
    ) -> Result<ScopeReport, Error> {
        if self.run.options.mode != Mode::DryRun {
            self.set_outcomes(results, why_unreported, code)?;
        }
        if !self.run.options.read_only {
            self.run.project.store.save_report(&self.report)?;
            let (project, run) = (&self.run.project, Checksum::of(self.run.folder.as_os_str().as_encoded_bytes()));
            let code = self.code.iter().map(|path| path.strip_prefix(&project.root).unwrap_or(path));
            project.store.add_to_run_history(&self.report, run.short(), code.collect())?;
            self.inputs.save_cache()?;
        }
        Ok(self.report)
    }

    /// Sets and saves each unit's outcome. The run's report gets the outcomes even if the store cannot be written.
    fn set_outcomes(
        &mut self,
        mut results: TestResults,
        why_unreported: &str,
        code: &dyn CurrentChecksums,
    ) -> Result<(), Error> {
        let why = self.unrecordable.as_deref().unwrap_or(why_unreported);
        let by = if self.admission.has_stopped() { Limit::FailFast } else { Limit::Budget };
        for unit in self.report.units.iter_mut().filter(|unit| unit.selected) {
            if results.was_deferred(&unit.name) {
                results.units.remove(&unit.name);
                unit.outcome = Some(Outcome::Deferred { by });
            } else if !results.knows(&unit.name) {
                results.add_outcome(&unit.name, NonPass::Unrecorded(why.to_owned()));
            }
        }
        let (coverage, tolerates_failures) = (results.coverage.take(), results.tolerates_failures);
        let (origins, readers) = (std::mem::take(&mut results.origins), std::mem::take(&mut results.readers));
        let (untraced, current) = (std::mem::take(&mut results.untraced), self.inputs.with_code(code));
        let (passes, non_passes) = self.split_results(&mut results, &current);
        let pairs = self.unpaired(&results);
        let facts = self.facts_of(&passes, &results, &pairs);
        let flaky = self.find_flaky(&passes, &non_passes, coverage.as_ref(), &current);
        let stored = self.save(&passes, &facts, &non_passes, &current);
        drop(current);
        self.save_origins(&passes, &origins);
        self.report_flaky(flaky);
        self.find_new_obstacles(&passes, &non_passes, &readers);
        self.explain_untraced(&untraced);
        let mut outcomes: BTreeMap<String, Outcome> = BTreeMap::new();
        outcomes.extend(passes.units.into_iter().map(|(unit, ms, _)| (unit, Outcome::Passed { ms })));
        outcomes.extend(non_passes.into_iter().map(|(unit, non_pass)| (unit, non_pass.into())));
        for unit in &mut self.report.units {
            unit.outcome = outcomes.remove(&unit.name).or(unit.outcome.take());
            unit.empty &= !matches!(unit.outcome, Some(Outcome::Failed | Outcome::Retried));
        }
        self.report_coverage(&results, &pairs);
        self.report_cases(&mut results);
        self.report_time_and_failures(tolerates_failures);
        let named = coverage.map_or(Ok(()), |coverage| self.report_changed_methods(&coverage, code));
        self.publish();
        stored.and(named)
    }

    /// The facts of each pass that has any.
    fn facts_of(&self, passes: &Passes, results: &TestResults, pairs: &Pairs) -> Vec<(String, Vec<Fact>)> {
        let company = self.report.units.iter().filter(|it| it.selected).map(|it| it.name.clone()).collect();
        let of_pass = |(unit, _, used): &(String, u64, Vec<usize>)| {
            let mut facts = self.coverage_facts(unit, results, &company, pairs);
            let used = used.iter().map(|&id| &passes.dependencies[id]);
            facts.extend(results.cases.get(unit).map(|cases| self.case_fact(cases, used)));
            (!facts.is_empty()).then(|| (unit.clone(), facts))
        };
        passes.units.iter().filter_map(of_pass).collect()
    }

    /// Splits the results into passes, with their checksums, and other outcomes. A unit is not recorded if one of its
    /// dependencies has no checksum.
    fn split_results(
        &self,
        results: &mut TestResults,
        current: &dyn CurrentChecksums,
    ) -> (Passes, Vec<(String, NonPass)>) {
        super::group_members::add(results, current);
        let globals: Vec<usize> =
            self.inputs.global_keys().chain(self.inputs.keys_of_unknown_tests()).map(|key| results.id(key)).collect();
        let ids = |(tests, keys): (_, Vec<Key>)| (tests, keys.into_iter().map(|key| results.id(key)).collect());
        let tables: Vec<(&NamePatterns, Vec<usize>)> = self.inputs.declared_keys().map(ids).collect();
        let declared_are_unchanged = self.inputs.declared_are_unchanged();
        let mut reported = std::mem::take(&mut results.units);
        let mut listed = Vec::new();
        for unit in &self.report.units {
            match reported.remove(&unit.name) {
                // Another unit may have run a part of this skipped unit. Only a failure of that part counts.
                Some(Ok(_) | Err(NonPass::Unrecorded(_))) if !unit.selected => {}
                Some(mut result) => {
                    for id in result.iter_mut().flat_map(|(_, used)| used) {
                        if let Some(narrowed) = self.inputs.narrowed(&results.keys[*id], &unit.name) {
                            *id = results.id(narrowed);
                        }
                    }
                    listed.push((unit.name.clone(), results.id(Key::new(Kind::Declared, &unit.name)), result))
                }
                None => {}
            }
        }
        let checksum = |key: &Key| current.checksum(key).or((key.kind == Kind::Outside).then_some(Checksum::ABSENT));
        let checksums: Vec<Option<Checksum>> = results.keys.par_iter().map(checksum).collect();
        let (mut passes, mut non_passes) = (Passes::default(), Vec::new());
        for (unit, declared, result) in listed {
            let pass = result.and_then(|(ms, mut used)| {
                if let Some(why) = &self.unrecordable {
                    return Err(NonPass::Unrecorded(why.clone()));
                }
                used.extend(globals.iter().chain([&declared]));
                used.extend(tables.iter().filter(|(tests, _)| tests.matches_unit(&unit)).flat_map(|(_, ids)| ids));
                match used.iter().find(|&&id| checksums[id].is_none()) {
                    Some(&id) => Err(NonPass::Unrecorded(self.inputs.unreadable(&results.keys[id]))),
                    None if !declared_are_unchanged => {
                        Err(NonPass::Unrecorded("an input that ekstazi.toml declares changed during the run".into()))
                    }
                    None => Ok((ms, used)),
                }
            });
            match pass {
                Ok((ms, used)) => passes.units.push((unit, ms, used)),
                Err(non_pass) => non_passes.push((unit, non_pass)),
            }
        }
        passes.dependencies =
            results.keys.drain(..).zip(checksums).map(|(key, sum)| (key, sum.unwrap_or(Checksum::ABSENT))).collect();
        (passes, non_passes)
    }
}

impl From<NonPass> for Outcome {
    fn from(non_pass: NonPass) -> Self {
        match non_pass {
            NonPass::Failed => Self::Failed,
            NonPass::Retried => Self::Retried,
            NonPass::Unrecorded(why) => Self::Unrecorded { why },
        }
    }
}
