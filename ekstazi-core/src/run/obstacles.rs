//! Finds what makes units run although no code has changed, and puts it into the report.

use std::collections::{BTreeMap, BTreeSet};

use ekstazi_base::exact_text;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Execution;
use crate::model::{Cause, Key, Kind, Obstacle, Reason, UnitReport};
use crate::store::{NonPass, Passes};

/// An input that changed in this many runs in a row is assumed to change in every run.
const RUNS_IN_A_ROW: u32 = 2;

/// How many readers an obstacle names.
const READERS: usize = 5;

/// For each cause, its units and its readers.
#[derive(Default)]
struct Obstacles(BTreeMap<Cause, (BTreeSet<String>, BTreeSet<String>)>);

impl Obstacles {
    /// Takes over the obstacles of an earlier list, for the units that `keep` accepts.
    fn kept(earlier: Vec<Obstacle>, keep: impl Fn(&Cause, &str) -> bool) -> Self {
        let kept = earlier.into_iter().map(|Obstacle { cause, units, readers }| {
            let units: BTreeSet<String> = units.into_iter().filter(|unit| keep(&cause, unit)).collect();
            (cause, (units, readers.into_iter().collect()))
        });
        Self(kept.filter(|(_, (units, _))| !units.is_empty()).collect())
    }

    fn add(&mut self, cause: Cause, unit: &str) {
        self.0.entry(cause).or_default().0.insert(unit.to_owned());
    }

    fn into_list(self) -> Vec<Obstacle> {
        let obstacles = self.0.into_iter().map(|(cause, (units, readers))| Obstacle {
            cause,
            units: units.into_iter().collect(),
            readers: readers.into_iter().take(READERS).collect(),
        });
        obstacles.collect()
    }
}

impl Execution<'_> {
    /// Sets the obstacles that are known before the tests run: those of the last report that still hold, and those that
    /// the reasons show.
    pub(super) fn find_known_obstacles(&mut self, earlier: Vec<Obstacle>) {
        let units: FxHashMap<&str, &UnitReport> = self.report.tests().map(|unit| (unit.name.as_str(), unit)).collect();
        let mut obstacles = Obstacles::kept(earlier, |cause, unit| {
            units.get(unit).is_some_and(|unit| match cause {
                Cause::Outside { key } | Cause::JobVariable { key } => self.inputs.cause_in(key).is_some(),
                Cause::WholeEnvironment { .. } => true,
                Cause::Changing { .. } | Cause::Retried | Cause::AlwaysRun => false,
                Cause::ChangedDuringRun { .. } | Cause::Unreadable { .. } | Cause::Unrecorded { .. } => {
                    matches!(unit.reason, Reason::Unrecorded { .. })
                }
            })
        });
        let explained: FxHashSet<String> = obstacles.0.values().flat_map(|(units, _)| units).cloned().collect();
        let changing: FxHashMap<&Key, u32> = self.report.changing.iter().map(|(key, runs)| (key, *runs)).collect();
        for (name, unit) in units {
            match &unit.reason {
                Reason::Outside { key } => obstacles.add(Cause::Outside { key: key.clone() }, name),
                Reason::AlwaysRun => obstacles.add(Cause::AlwaysRun, name),
                Reason::Retried => obstacles.add(Cause::Retried, name),
                Reason::Unrecorded { why } if !explained.contains(name) => {
                    obstacles.add(Cause::Unrecorded { why: why.clone() }, name);
                }
                Reason::Changed { keys, .. } => {
                    for key in keys {
                        if let Some(&runs) = changing.get(key).filter(|runs| **runs >= RUNS_IN_A_ROW) {
                            obstacles.add(Cause::Changing { key: key.clone(), runs }, name);
                        }
                    }
                }
                _ => {}
            }
        }
        self.report.obstacles = obstacles.into_list();
    }

    /// Replaces the obstacles of the units that ran by those that their outcomes and their new records show.
    pub(super) fn find_new_obstacles(
        &mut self,
        passes: &Passes,
        non_passes: &[(String, NonPass)],
        readers: &[(Key, String)],
    ) {
        let earlier = std::mem::take(&mut self.report.obstacles);
        let passed = passes.units.iter().map(|(unit, ..)| unit);
        let ran: FxHashSet<&str> = passed.chain(non_passes.iter().map(|(unit, _)| unit)).map(String::as_str).collect();
        let tests: FxHashSet<&str> = self.report.tests().map(|unit| unit.name.as_str()).collect();
        let mut obstacles = Obstacles::kept(earlier, |cause, unit| {
            tests.contains(unit) && (matches!(cause, Cause::Changing { .. } | Cause::AlwaysRun) || !ran.contains(unit))
        });
        let causes: Vec<Option<Cause>> = passes.dependencies.iter().map(|(key, _)| self.inputs.cause_in(key)).collect();
        if causes.iter().any(Option::is_some) {
            for (unit, _, used) in passes.units.iter().filter(|(unit, ..)| tests.contains(unit.as_str())) {
                let found = used.iter().filter_map(|&id| causes[id].as_ref());
                // Such a pass has a key for each variable too, although it asked for none by name.
                let is_whole = found.clone().any(|cause| matches!(cause, Cause::WholeEnvironment { .. }));
                for cause in found.filter(|cause| !(is_whole && matches!(cause, Cause::JobVariable { .. }))) {
                    obstacles.add(cause.clone(), unit);
                }
            }
        }
        for (unit, non_pass) in non_passes.iter().filter(|(unit, _)| tests.contains(unit.as_str())) {
            match non_pass {
                NonPass::Unrecorded(why) => obstacles.add(self.inputs.cause_of(why), unit),
                NonPass::Retried => obstacles.add(Cause::Retried, unit),
                NonPass::Failed => {}
            }
        }
        for (cause, (_, named)) in &mut obstacles.0 {
            let input = self.input_of(cause);
            named.extend(readers.iter().filter(|(key, _)| input.as_ref() == Some(key)).map(|(_, by)| by.clone()));
        }
        self.report.obstacles = obstacles.into_list();
    }

    /// Warns of each process that makes a test run always because it could not be traced, with the reason.
    pub(super) fn explain_untraced(&self, reasons: &BTreeMap<String, String>) {
        for obstacle in &self.report.obstacles {
            let Cause::Outside { key } = &obstacle.cause else { continue };
            if let Some((_, why)) = reasons.iter().rfind(|(start, _)| key.name.starts_with(*start)) {
                self.run.warn(format!("{key} was not traced, since {why}"));
            }
        }
    }

    /// The input of a cause, named as in [`Trace::readers`](crate::trace::Trace::readers).
    fn input_of(&self, cause: &Cause) -> Option<Key> {
        match cause {
            Cause::ChangedDuringRun { key }
            | Cause::Unreadable { key }
            | Cause::JobVariable { key }
            | Cause::Changing { key, .. }
            | Cause::Outside { key } => {
                let path = self.inputs.path_of(key);
                Some(path.map_or_else(|| key.clone(), |path| Key::new(Kind::File, exact_text::of(&path))))
            }
            Cause::WholeEnvironment { .. } => Some(Key::new(Kind::Variables, "")),
            Cause::Unrecorded { .. } | Cause::Retried | Cause::AlwaysRun => None,
        }
    }
}
