//! From what an adapter found to outcomes and records.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::Execution;
use crate::internal::{
    Checksum, Error, Findings, Key, Kind, Limit, Mode, NamePatterns, Outcome, Passes, ScopeReport, Setback, Today,
};

impl Execution<'_> {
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
        findings: Findings,
        unheard: &str,
        code: &dyn Today,
    ) -> Result<ScopeReport, Error> {
        if self.run.options.mode != Mode::Plan {
            self.conclude(findings, unheard, code)?;
        }
        if !self.run.options.read_only {
            self.run.project.store.save_report(&self.report)?;
            let (project, run) = (&self.run.project, Checksum::of(self.run.folder.as_os_str().as_encoded_bytes()));
            let code = self.code.iter().map(|path| path.strip_prefix(&project.root).unwrap_or(path));
            project.store.add_to_diary(&self.report, run.short(), code.collect())?;
            self.inputs.save_cache()?;
        }
        Ok(self.report)
    }

    /// Gives each unit its outcome, which the run hears of even if the store cannot be written.
    fn conclude(&mut self, mut findings: Findings, unheard: &str, code: &dyn Today) -> Result<(), Error> {
        let by = if self.gate.has_stopped() { Limit::FailFast } else { Limit::Budget };
        for unit in self.report.units.iter_mut().filter(|unit| unit.selected) {
            if findings.was_left(&unit.name) {
                findings.units.remove(&unit.name);
                unit.outcome = Some(Outcome::Left { by });
            } else if !findings.knows(&unit.name) {
                findings.set_back(&unit.name, Setback::Unrecorded(unheard.to_owned()));
            }
        }
        let (survey, tolerates_failures) = (findings.survey.take(), findings.tolerates_failures);
        let today = self.inputs.with_code(code);
        let (passes, setbacks) = self.settle(findings, &today);
        let stored = self.save(&passes, &setbacks, &today);
        drop(today);
        let mut outcomes: BTreeMap<String, Outcome> = BTreeMap::new();
        outcomes.extend(passes.units.into_iter().map(|(unit, ms, _)| (unit, Outcome::Passed { ms })));
        outcomes.extend(setbacks.into_iter().map(|(unit, setback)| (unit, setback.into())));
        self.report
            .units
            .iter_mut()
            .for_each(|unit| unit.outcome = outcomes.remove(&unit.name).or(unit.outcome.take()));
        self.account(tolerates_failures);
        let named = survey.map_or(Ok(()), |survey| self.name_changes(&survey, code));
        self.publish();
        stored.and(named)
    }

    /// Gives each passed unit its checksums. A unit with a dependency that has none is not recorded.
    fn settle(&self, mut findings: Findings, today: &dyn Today) -> (Passes, Vec<(String, Setback)>) {
        let setting: Vec<usize> =
            self.inputs.setting_keys().chain(self.inputs.keys_of_unknown_tests()).map(|key| findings.id(key)).collect();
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
