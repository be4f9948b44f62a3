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

/// Everything that decides which units of one execution run.
pub(super) struct Reasons<'a> {
    pub run: &'a Run,
    pub scope: &'a Scope,
    /// The project's settings, with the patterns that match no test loosened.
    pub settings: &'a Settings,
    pub records: &'a Records,
    pub selector: &'a Selector<'a>,
}

impl Reasons<'_> {
    /// Gives each unit its reason. A record counts only if it includes the `required` keys. `layout` is called only for
    /// selection by diff.
    pub fn of(
        &self,
        units: &[String],
        required: &[Key],
        layout: impl FnOnce(Option<usize>) -> Result<Layout, String>,
    ) -> Vec<Reason> {
        let Self { run, scope, settings, selector, .. } = *self;
        if let Some(alone) = &run.options.alone {
            // To the runner, the other units are like those of another shard.
            let is_listed = |unit: &String| alone.iter().any(|listed| (&listed.0, &listed.1) == (scope, unit));
            let reason = |unit| if is_listed(unit) { Reason::New } else { Reason::OtherShard { shard: 0 } };
            return units.iter().map(reason).collect();
        }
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
        self.force_unaffected(units, &mut reasons);
        if let Some(shard) = &run.options.shard {
            let owners = units.iter().map(|unit| shards::owner(shard, scope, unit)).zip(&mut reasons);
            for (owner, reason) in owners.filter(|(owner, _)| *owner != shard.number) {
                *reason = Reason::OtherShard { shard: owner };
            }
        }
        // `[[brings]]` applies after sharding. Only a test's own shard knows whether it runs, since that shard may push
        // the pass before the others pull.
        apply_brings(settings, units, &mut reasons);
        reasons
    }

    /// Decides on the units that have no history, if the run has a diff.
    fn decide_by_diff(
        &self,
        units: &[String],
        reasons: &mut [Reason],
        layout: impl FnOnce(Option<usize>) -> Result<Layout, String>,
    ) -> Result<(), String> {
        // A unit is not new if its class or its methods have a history, which may include a failure.
        let is_new = |unit: &str, reason: &Reason| *reason == Reason::New && self.records.overlapping(unit).is_empty();
        let new: Vec<_> = units.iter().zip(reasons).filter(|(unit, reason)| is_new(unit, reason)).collect();
        if !new.is_empty()
            && let Some(changes) = Changes::read(&self.run.folder).map_err(|error| error.to_string())?
        {
            let layout = layout(changes.depth)?;
            let impact = Impact::new(&changes, &layout, &self.run.project.root, self.settings);
            for (unit, reason) in new {
                *reason = impact.decide(unit);
            }
        }
        Ok(())
    }

    /// Selects the unaffected units that must run anyway.
    fn force_unaffected(&self, units: &[String], reasons: &mut [Reason]) {
        let Self { run, scope, settings, selector, .. } = *self;
        let unsaved = run.project.store.unsaved(scope, run.options.read_only);
        let distrust = self.distrust_of_store().or_else(|| run.options.distrust.clone());
        // A failed method runs with its whole class. Another method may have caused the failure, and alone the failed
        // one might pass.
        let methods = units.iter().filter(|unit| unit_name::split(unit).is_some());
        let failed = methods.filter(|unit| selector.has_failed(unit) || unsaved.has(unit));
        let failed: BTreeMap<&str, &String> = failed.map(|unit| (unit_name::class_of(unit), unit)).collect();
        for (unit, reason) in units.iter().zip(reasons).filter(|(_, reason)| !reason.runs()) {
            let class = unit_name::class_of(unit);
            let forced = |why: &str| Reason::Forced { why: why.to_owned() };
            let distrust = distrust.as_ref().filter(|it| !selector.has_passed_after(unit, it.until));
            let forced_reason = (settings.always_run.matches_unit(unit).then_some(Reason::AlwaysRun))
                .or_else(|| unsaved.has(unit).then(|| forced("did not pass in a run that was not saved in the store")))
                .or_else(|| failed.get(class).map(|by| Reason::Needed { by: (*by).clone() }))
                .or_else(|| settings.rc.reason_to_run(class, &run.options))
                .or_else(|| distrust.map(|distrust| forced(&distrust.why)));
            if let Some(forced_reason) = forced_reason {
                *reason = forced_reason;
            }
        }
    }

    /// Distrusts all passes if the store cannot be written, because it may have missed earlier failures too.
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
    // A plain command may run a whole test program as one unit. Test names that only `ekstazi run` has recorded must
    // then count as unmatched.
    let noun = run.options.is_plain.then_some(noun);
    let pulled = Run::temporary_store(&run.folder);
    let own = iter::once_with(|| units.iter().map(String::as_str).chain(records.units()).map(String::from).collect());
    let reports = iter::once_with(|| run.reports().unwrap_or_default()).flatten();
    let others = reports.map(|report: ScopeReport| report.names()).chain(run.project.store.tests(noun));
    Unmatched::among(&run.project.settings, own.chain(others).chain(pulled.tests(noun)))
}

/// Applies the `[[brings]]` tables until none selects more. Each table applies at most once.
fn apply_brings(settings: &Settings, units: &[String], reasons: &mut [Reason]) {
    let mut tables: Vec<_> = settings.brings.iter().collect();
    loop {
        let running = || units.iter().zip(&*reasons).filter(|(_, reason)| reason.runs()).map(|(unit, _)| unit);
        let mut bringers = tables.iter().map(|table| running().find(|unit| table.tests.matches_unit(unit))).enumerate();
        let Some((index, by)) = bringers.find_map(|(index, by)| Some((index, by?.clone()))) else { return };
        let table = tables.remove(index);
        let brought = units.iter().zip(&mut *reasons).filter(|(unit, it)| !it.runs() && table.also.matches_unit(unit));
        for (_, reason) in brought {
            *reason = Reason::Needed { by: by.clone() };
        }
    }
}
