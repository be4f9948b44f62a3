//! From records, changes and settings to a reason for each unit.

use std::collections::BTreeMap;
use std::iter;

use rayon::prelude::*;

use crate::config::{Distrust, Settings, Unmatched};
use crate::diff::{Changes, Impact, Layout};
use crate::model::{Key, Reason, Scope, ScopeReport, unit_name};
use crate::run::Run;
use crate::select::{Selector, shards};
use crate::store::Records;

/// What the units of one execution are chosen by.
pub(super) struct Reasons<'a> {
    pub run: &'a Run,
    pub scope: &'a Scope,
    /// The project's settings, with the patterns that match no test loosened.
    pub settings: &'a Settings,
    pub records: &'a Records,
    pub selector: &'a Selector<'a>,
}

impl Reasons<'_> {
    /// Gives each unit its reason. A pass counts only if it depends on the `required` keys. `layout` is asked only
    /// where a diff decides.
    pub fn of(
        &self,
        units: &[String],
        required: &[Key],
        layout: impl FnOnce(Option<usize>) -> Result<Layout, String>,
    ) -> Vec<Reason> {
        let Self { run, scope, settings, selector, .. } = *self;
        let decide = |unit: &String| {
            let reason = selector.decide(unit);
            match required.iter().find(|key| reason == Reason::Unchanged && !selector.has_passed_with(unit, key)) {
                Some(key) => Reason::Changed { keys: vec![key.clone()], count: 1 },
                None => reason,
            }
        };
        let mut reasons: Vec<Reason> = units.par_iter().map(decide).collect();
        if let Err(error) = self.decide_by_diff(units, &mut reasons, layout) {
            run.warn(format!("{error}; every test of {scope} that has no record runs"));
        }
        self.add_objections(units, &mut reasons);
        if let Some(shard) = &run.options.shard {
            let owners = units.iter().map(|unit| shards::owner(shard, scope, unit)).zip(&mut reasons);
            owners
                .filter(|(owner, _)| *owner != shard.number)
                .for_each(|(shard, it)| *it = Reason::OtherShard { shard });
        }
        // Only a test's own shard knows whether it runs, since its pass may be pushed before the others pull.
        bring_along(settings, units, &mut reasons);
        reasons
    }

    /// Decides on the units that have no history, if the run has a diff.
    fn decide_by_diff(
        &self,
        units: &[String],
        reasons: &mut [Reason],
        layout: impl FnOnce(Option<usize>) -> Result<Layout, String>,
    ) -> Result<(), String> {
        // A record at the other granularity may tell of a failure.
        let is_new = |unit: &str, reason: &Reason| *reason == Reason::New && self.records.overlapping(unit).is_empty();
        let mut new: Vec<_> = units.iter().zip(reasons).filter(|(unit, reason)| is_new(unit, reason)).collect();
        if !new.is_empty()
            && let Some(changes) = Changes::read(&self.run.folder).map_err(|error| error.to_string())?
        {
            let layout = layout(changes.depth)?;
            let impact = Impact::new(&changes, &layout, &self.run.project.root, self.settings);
            new.iter_mut().for_each(|(unit, reason)| **reason = impact.decide(unit));
        }
        Ok(())
    }

    /// Runs the unaffected units that may not be skipped all the same.
    fn add_objections(&self, units: &[String], reasons: &mut [Reason]) {
        let Self { run, scope, settings, selector, .. } = *self;
        let unsaved = run.project.store.unsaved(scope, run.options.read_only);
        let distrust = self.distrust_of_store().or_else(|| run.options.distrust.clone());
        // What another method of its class left behind may have made a method fail, and alone it might pass.
        let methods = units.iter().filter(|unit| unit_name::split(unit).is_some());
        let failed = methods.filter(|unit| selector.has_failed(unit) || unsaved.has(unit));
        let failed: BTreeMap<&str, &String> = failed.map(|unit| (unit_name::class_of(unit), unit)).collect();
        for (unit, reason) in units.iter().zip(reasons).filter(|(_, reason)| !reason.runs()) {
            let class = unit_name::class_of(unit);
            let forced = |why: &str| Reason::Forced { why: why.to_owned() };
            let distrust = distrust.as_ref().filter(|it| !selector.has_passed_after(unit, it.until));
            let objection = (settings.always_run.matches_unit(unit).then_some(Reason::AlwaysRun))
                .or_else(|| unsaved.has(unit).then(|| forced("did not pass in a run that the store lacks")))
                .or_else(|| failed.get(class).map(|by| Reason::Needed { by: (*by).clone() }))
                .or_else(|| settings.rc.reason_to_run(class, &run.options))
                .or_else(|| distrust.map(|distrust| forced(&distrust.why)));
            if let Some(objection) = objection {
                *reason = objection;
            }
        }
    }

    /// A store that cannot be written now may have missed earlier failures too.
    fn distrust_of_store(&self) -> Option<Distrust> {
        let Self { run, scope, .. } = *self;
        let error = if run.options.read_only { None } else { run.project.store.check_writable(scope).err() }?;
        run.warn(format!(
            "{error}; every test of {scope} runs, since the store may lack failures\n\
             make the store writable, or select from it as it is with --read-only or EKSTAZI_READ_ONLY=1"
        ));
        Some(Distrust { until: u64::MAX, why: "the store cannot be written".to_owned() })
    }
}

/// The patterns that match none of these units, and no test that the run or its stores know.
pub(super) fn unmatched(run: &Run, noun: &str, units: &[String], records: &Records) -> Unmatched {
    // A plain command may run as one unit the tests that `ekstazi run` tells apart, and then their names match nothing.
    let noun = run.options.is_plain.then_some(noun);
    let pulled = Run::temporary_store(&run.folder);
    let own = iter::once_with(|| units.iter().map(String::as_str).chain(records.units()).map(String::from).collect());
    let reports = iter::once_with(|| run.reports().unwrap_or_default()).flatten();
    let others = reports.map(|report: ScopeReport| report.names()).chain(run.project.store.tests(noun));
    Unmatched::among(&run.project.settings, own.chain(others).chain(pulled.tests(noun)))
}

/// Follows the `[[brings]]` tables, each once.
fn bring_along(settings: &Settings, units: &[String], reasons: &mut [Reason]) {
    let mut tables: Vec<_> = settings.brings.iter().collect();
    loop {
        let running = || units.iter().zip(&*reasons).filter(|(_, reason)| reason.runs()).map(|(unit, _)| unit);
        let mut bringers = tables.iter().map(|table| running().find(|unit| table.tests.matches_unit(unit))).enumerate();
        let Some((index, by)) = bringers.find_map(|(index, by)| Some((index, by?.clone()))) else { return };
        let table = tables.remove(index);
        let brought = units.iter().zip(&mut *reasons).filter(|(unit, it)| !it.runs() && table.also.matches_unit(unit));
        brought.for_each(|(_, reason)| *reason = Reason::Needed { by: by.clone() });
    }
}
