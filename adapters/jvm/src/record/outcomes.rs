//! Decides each unit's outcome. A pass is recorded only if the traces and the build tool's reports both agree.

use std::collections::{BTreeMap, BTreeSet};

use ekstazi_core::model::UnitCoverage;
use ekstazi_core::run::{KeyId, TestResults};
use ekstazi_core::store::{NonPass, Origins};
use ekstazi_core::trace::{Trace, UnitTrace};
use rayon::prelude::*;

use super::coverage::{Segment, Segments};
use super::units::Units;
use super::usage::{HitFinder, OriginFinder, TestedCode, Usage};
use super::{Case, Ending, ReportedCase, method_coverage};
use crate::program::checksums::method_name;
use crate::program::jacoco::ProbeMap;

/// The trace that is assumed when no JVM started because no selected class contains a test.
const NOTHING_RAN: &[u8] = b"ekstazi-trace\t1\nexit\n";

/// The duration that marks a class with no test cases of its own. All other units are given at least a millisecond.
pub(crate) const NO_CASES: u64 = 0;

/// JaCoCo's probes, and what they saw in each trace.
type Measured<'a> = (&'a ProbeMap, &'a [Segments]);

/// Adds the results of the `selected` units. `trigger` is the reason of a trigger that forbids recording, if there is one.
pub(crate) fn collect(
    results: &mut TestResults,
    tested: &TestedCode,
    (mut traces, measured): (Vec<Trace>, Option<Measured>),
    ending: &Ending,
    selected: &[&str],
    trigger: Option<&str>,
) {
    let test_run = tested.input_keys.test_run;
    if traces.is_empty() && ending.cases == Some(0) {
        traces.push(Trace::parse(NOTHING_RAN));
    }
    let outcomes = Outcomes::new(tested.units, &traces, ending, selected, test_run.is_filtered);
    let non_passes = outcomes.non_passes(&test_run.classes);
    let unexplained = ending.is_failure && !non_passes.values().any(|non_pass| *non_pass == NonPass::Failed);
    let unrecordable = (ending.unrecordable.as_deref().or(trigger))
        .or(traces
            .iter()
            .any(|trace| trace.failed_outside_units)
            .then_some("a set-up or a clean-up that tests share failed"))
        .or(unexplained.then_some("the execution failed, but no test class reported a failure"))
        .or(traces.iter().find_map(|trace| trace.unrecordable.as_deref()));
    let (deferred, started): (Vec<&str>, Vec<&str>) = selected.iter().partition(|unit| outcomes.was_deferred(unit));
    for unit in deferred {
        results.defer(unit);
    }
    if let Some(why) = unrecordable {
        for unit in &started {
            results.add_outcome(unit, NonPass::Unrecorded(why.to_owned()));
        }
    } else {
        for (at, trace) in traces.iter().enumerate() {
            let segments = measured.and_then(|(probes, all)| match all.get(at) {
                Some(Err(why)) => {
                    results.lose_hits((*why).to_owned());
                    None
                }
                found => Some((probes, found.and_then(|it| it.as_deref().ok()).unwrap_or_default())),
            });
            outcomes.add_passes(results, tested, (trace, segments), &started);
        }
    }
    for case in &ending.reported {
        if let Some(unit) = outcomes.unit_of(case) {
            results.add_case(unit, case.report.clone());
        }
    }
    for (unit, non_pass) in non_passes {
        results.add_outcome(unit, non_pass);
    }
    if unrecordable.is_none()
        && !traces.is_empty()
        && let Some(coverage) = method_coverage::of(tested.numbering, test_run, &traces)
    {
        results.add_coverage(coverage);
    }
}

/// A unit's pass in one process.
struct Pass {
    ms: u64,
    keys: Vec<KeyId>,
    origins: Origins,
    coverage: Option<UnitCoverage>,
}

/// What all traces of an execution say together.
struct Outcomes<'a> {
    units: &'a Units,
    ending: &'a Ending,
    is_filtered: bool,
    /// For each class, its selected units.
    selected: BTreeMap<&'a str, Vec<&'a str>>,
    executed: BTreeSet<&'a str>,
    failed: BTreeSet<&'a str>,
    deferred: BTreeSet<&'a str>,
}

impl<'a> Outcomes<'a> {
    fn new(units: &'a Units, traces: &'a [Trace], ending: &'a Ending, chosen: &[&'a str], is_filtered: bool) -> Self {
        let those = |wanted: fn(&UnitTrace) -> bool| {
            let all = traces.iter().flat_map(|trace| &trace.units);
            all.filter(|(_, unit)| wanted(unit)).map(|(name, _)| name.as_str()).collect()
        };
        let mut selected: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for unit in chosen {
            selected.entry(units.class_of(unit)).or_default().push(unit);
        }
        let (executed, failed, deferred) = (those(|it| it.executed), those(|it| it.failed), those(|it| it.deferred));
        Self { units, ending, is_filtered, selected, executed, failed, deferred }
    }

    /// The class itself or the nearest enclosing class that executed. A nested class with no events of its own ran as a
    /// part of that class, or contains no test.
    fn host<'n>(&self, class: &'n str) -> Option<&'n str> {
        enclosing(class).find(|host| self.executed.contains(host))
    }

    /// Once the admission check has deferred any unit, a class that never started counts as deferred too: it may have
    /// been a part of a deferred class.
    fn was_deferred(&self, unit: &str) -> bool {
        let class = self.units.class_of(unit);
        let is_deferred = |name| self.deferred.contains(name);
        !self.deferred.is_empty()
            && (is_deferred(unit) || is_deferred(class) || self.host(class).is_none_or(is_deferred))
    }

    fn add_passes(
        &self,
        results: &mut TestResults,
        tested: &TestedCode,
        (trace, segments): (&Trace, Option<(&ProbeMap, &[Segment])>),
        started: &[&str],
    ) {
        let usage = Usage::new(tested, trace, results);
        let finders = (OriginFinder::new(&usage), segments.map(|(probes, all)| HitFinder::new(&usage, all, probes)));
        results.add_readers(trace.readers.iter().cloned());
        // In chunks, since the lists of keys take much memory.
        for names in started.chunks(256) {
            let passes: Vec<_> = names.par_iter().map(|name| self.result(&usage, &finders, trace, name)).collect();
            for (name, result) in names.iter().zip(passes) {
                match result {
                    Some(Ok(Pass { ms, keys, origins, coverage })) => {
                        results.pass(name, ms, keys);
                        results.add_origins(name, origins);
                        coverage.into_iter().for_each(|coverage| results.add_hits(name, coverage));
                    }
                    Some(Err(why)) => results.add_outcome(name, NonPass::Unrecorded(why)),
                    None => {}
                }
            }
        }
    }

    /// A unit's pass in one process, or why it cannot be recorded. It is `None` if its class ran in
    /// another process.
    fn result(
        &self,
        usage: &Usage,
        (origins, hits): &(OriginFinder, Option<HitFinder>),
        trace: &Trace,
        name: &str,
    ) -> Option<Result<Pass, String>> {
        let class = self.units.class_of(name);
        let host = self.host(class);
        let own = trace.units.get(host.unwrap_or(class));
        if host.is_some() && own.is_none() {
            return None;
        }
        if host.is_none() && self.is_filtered {
            return Some(Err("it never started, perhaps because of the filter".to_owned()));
        }
        // A method with no events of its own ran as a part of its class, or the class's set-up disabled it.
        let method = trace.units.get(name).filter(|_| name != class);
        let parts = || own.into_iter().chain(method);
        if parts().any(|part| part.failed) {
            return Some(Err("it or its enclosing class reported a failure".to_owned()));
        }
        if let Some(why) = parts().find_map(|part| part.incomplete.clone()) {
            return Some(Err(why));
        }
        let has_failed_sibling = || self.units.of(class).iter().any(|unit| self.failed.contains(unit));
        if name != class && has_failed_sibling() && !method.is_some_and(|it| usage.entered(name, it.context)) {
            return Some(Err("its body did not run, and another method of its class failed".to_owned()));
        }
        if self.ending.is_failure && host.is_none() && usage.ran_unreported(class) {
            return Some(Err("a test failed, and ekstazi cannot see the results of this class's runner".to_owned()));
        }
        let has_cases = host == Some(class) && self.ending.with_cases.as_ref().is_none_or(|them| them.contains(class));
        let sharers = self.selected.get(class).map_or(1, Vec::len) as u64;
        let ms = |own: &UnitTrace| (own.ms / sharers + method.map_or(0, |method| method.ms)).max(1);
        let keys = usage.keys(class, parts().map(|part| part.context));
        let ms = own.filter(|_| has_cases).map_or(NO_CASES, ms);
        let named = own.map(|own| (host.unwrap_or(class), own)).into_iter().chain(method.map(|method| (name, method)));
        let coverage = hits.as_ref().map(|hits| hits.of(class, &Vec::from_iter(named)));
        Some(keys.map(|keys| Pass { ms, keys, origins: origins.of(class, &Vec::from_iter(parts())), coverage }))
    }

    /// The units that failed or needed a retry. A traced failure is ignored if the build passed: it was retried, or
    /// belongs to tests that a test launched itself.
    fn non_passes(&self, listed: &[String]) -> BTreeMap<&'a str, NonPass> {
        let listed: BTreeSet<&str> = listed.iter().map(String::as_str).collect();
        let blamed = |case: &'a Case| {
            // A report's name may end in a suffix in parentheses.
            let classes = enclosing(case.class.split('(').next().unwrap_or_default());
            classes.filter(|class| listed.contains(class)).flat_map(|class| self.blamed(class, &case.name))
        };
        let traced = self.failed.iter().filter(|_| self.ending.is_failure).flat_map(|name| self.units.of(name));
        let mut non_passes: BTreeMap<&str, NonPass> = traced.map(|unit| (unit, NonPass::Failed)).collect();
        non_passes.extend(self.ending.retried.iter().flat_map(blamed).map(|unit| (unit, NonPass::Retried)));
        non_passes.extend(self.ending.failed.iter().flat_map(blamed).map(|unit| (unit, NonPass::Failed)));
        non_passes
    }

    /// The units to blame for a reported case. That is a single method only if the traces show that it failed.
    /// Otherwise it is the whole class, including skipped methods, since skipping them may have caused the failure.
    fn blamed(&self, class: &'a str, case: &str) -> Vec<&'a str> {
        let mut methods = self.units.of(class);
        methods.retain(|unit| self.failed.contains(unit) && is_case_of(case, unit));
        if methods.is_empty() { self.units.of(class) } else { methods }
    }

    /// The selected unit that a reported case belongs to.
    fn unit_of(&self, case: &ReportedCase) -> Option<&'a str> {
        let names = [&case.runner, &case.report.class].map(|name| name.split(['(', '-']).next().unwrap_or_default());
        let executed = names.into_iter().flat_map(enclosing).filter(|class| self.executed.contains(class));
        let (class, units) = executed.filter_map(|class| self.selected.get_key_value(class)).next()?;
        units.iter().copied().find(|unit| unit == class || is_case_of(&case.method, unit))
    }
}

/// Whether a case's name starts with that of a unit's method.
fn is_case_of(case: &str, unit: &str) -> bool {
    let rest = method_name(unit).and_then(|method| case.strip_prefix(method));
    rest.is_some_and(|rest| !rest.starts_with(|next: char| next.is_alphanumeric() || next == '_'))
}

/// A class's name, then the names of its enclosing classes from the inside out.
fn enclosing(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| Some(name.rsplit_once('$')?.0))
}
