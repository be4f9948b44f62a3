//! From records, changes and settings to a reason for each unit.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::internal::{Reason, Records, Run, Scope, Selector, Settings, unit_name};
use crate::since::{Changes, Impact, Layout};

/// Gives each unit its reason. `layout` is asked only where a diff decides.
pub(super) fn reasons(
    run: &Run,
    scope: &Scope,
    units: &[String],
    (records, selector): (&Records, &Selector),
    layout: impl FnOnce(Option<usize>) -> Result<Layout, String>,
) -> Vec<Reason> {
    let settings = &run.project.settings;
    let mut reasons: Vec<Reason> = units.par_iter().map(|unit| selector.decide(unit)).collect();
    // A record at the other granularity may tell of a failure.
    let is_unknown = |unit: &str, reason: &Reason| *reason == Reason::New && records.overlapping(unit).is_empty();
    let mut unknown: Vec<_> = units.iter().zip(&mut reasons).filter(|(unit, it)| is_unknown(unit, it)).collect();
    let has_unknown = !unknown.is_empty();
    let by_diff = || -> Result<(), String> {
        if let Some(changes) = Changes::read(&run.folder).map_err(|error| error.to_string())? {
            let layout = layout(changes.depth)?;
            let impact = Impact::new(&changes, &layout, &run.project);
            unknown.iter_mut().for_each(|(unit, reason)| **reason = impact.decide(unit));
        }
        Ok(())
    };
    if let Some(Err(error)) = has_unknown.then(by_diff) {
        run.warn(format!("{error}; every test of {scope} that has no record runs"));
    }

    // What another method of its class left behind may have made a method fail, and alone it might pass.
    let failed = units.iter().filter(|unit| unit_name::split(unit).is_some() && selector.has_failed(unit));
    let failed: BTreeMap<&str, &String> = failed.map(|unit| (unit_name::class_of(unit), unit)).collect();
    for (unit, reason) in units.iter().zip(&mut reasons).filter(|(_, reason)| !reason.runs()) {
        let class = unit_name::class_of(unit);
        let distrust = run.options.distrust.as_ref().filter(|it| !selector.has_passed_after(unit, it.until));
        let objection = (settings.always_run.matches_unit(unit).then_some(Reason::AlwaysRun))
            .or_else(|| failed.get(class).map(|by| Reason::Needed { by: (*by).clone() }))
            .or_else(|| settings.rc.reason_to_run(class, &run.options))
            .or_else(|| distrust.map(|distrust| Reason::Forced { why: distrust.why.clone() }));
        objection.into_iter().for_each(|objection| *reason = objection);
    }
    if let Some(shard) = &run.options.shard {
        let owners = units.iter().map(|unit| shard.owner(scope, unit)).zip(&mut reasons);
        owners.filter(|(owner, _)| *owner != shard.number).for_each(|(shard, it)| *it = Reason::OtherShard { shard });
    }
    // Only a test's own shard knows whether it runs, since its pass may be pushed before the others pull.
    bring_along(settings, units, &mut reasons);
    reasons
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
