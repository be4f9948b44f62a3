//! Which units passed, by the traces and by the build tool's own account. Either can veto a pass.

use std::collections::{BTreeMap, BTreeSet};

use ekstazi_core::run::{KeyId, TestResults};
use ekstazi_core::store::NonPass;
use ekstazi_core::trace::{Trace, UnitTrace};
use rayon::prelude::*;

use crate::units::{self, Units};
use crate::usage::{Subject, Usage};
use crate::{Case, Ending, TestRun, survey};

/// Stands in where no JVM was started because none of the selected classes holds a test.
const NOTHING_RAN: &[u8] = b"ekstazi-trace\t1\nexit\n";

/// The duration of a class that the runner did not execute by itself. All others take at least a millisecond.
pub(crate) const NO_CASES: u64 = 0;

/// Judges the `selected` units of an execution.
pub(crate) fn judge(
    subject: &Subject,
    test_run: &TestRun,
    mut traces: Vec<Trace>,
    ending: &Ending,
    selected: &[&str],
) -> TestResults {
    let mut findings = TestResults::default();
    if traces.is_empty() && ending.cases == Some(0) {
        traces.push(Trace::parse(NOTHING_RAN));
    }
    let verdict = Verdict::new(subject.units, &traces, ending, selected, test_run.is_filtered);
    let setbacks = verdict.setbacks(&test_run.classes);
    let unexplained = ending.red && !setbacks.values().any(|setback| *setback == NonPass::Failed);
    let veto = (ending.cut_short.as_deref().or(test_run.unrecordable.as_deref()))
        .or(traces
            .iter()
            .any(|trace| trace.failed_outside_units)
            .then_some("a set-up or a clean-up that tests share failed"))
        .or(unexplained.then_some("the execution failed, and no test class is to blame"))
        .or(traces.iter().find_map(|trace| trace.unrecordable.as_deref()));
    let (left, started): (Vec<&str>, Vec<&str>) = selected.iter().partition(|unit| verdict.was_deferred(unit));
    left.into_iter().for_each(|unit| findings.defer(unit));
    match veto {
        Some(why) => started.iter().for_each(|unit| findings.add_outcome(unit, NonPass::Unrecorded(why.to_owned()))),
        None => traces.iter().for_each(|trace| verdict.add_passes(&mut findings, subject, trace, &started)),
    }
    for (unit, setback) in setbacks {
        findings.add_outcome(unit, setback);
    }
    if veto.is_none()
        && !traces.is_empty()
        && let Some(survey) = survey::of(subject.numbering, test_run, &traces)
    {
        findings.add_coverage(survey);
    }
    findings
}

/// What all traces of an execution say together.
struct Verdict<'a> {
    units: &'a Units,
    ending: &'a Ending,
    is_filtered: bool,
    /// For each class, its selected units.
    selected: BTreeMap<&'a str, Vec<&'a str>>,
    executed: BTreeSet<&'a str>,
    failed: BTreeSet<&'a str>,
    left: BTreeSet<&'a str>,
}

impl<'a> Verdict<'a> {
    fn new(units: &'a Units, traces: &'a [Trace], ending: &'a Ending, chosen: &[&'a str], is_filtered: bool) -> Self {
        let those = |wanted: fn(&UnitTrace) -> bool| {
            let all = traces.iter().flat_map(|trace| &trace.units);
            all.filter(|(_, unit)| wanted(unit)).map(|(name, _)| name.as_str()).collect()
        };
        let mut selected: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        chosen.iter().for_each(|unit| selected.entry(units.class_of(unit)).or_default().push(unit));
        let (executed, failed, left) = (those(|it| it.executed), those(|it| it.failed), those(|it| it.deferred));
        Self { units, ending, is_filtered, selected, executed, failed, left }
    }

    /// A nested class that never began ran as a part of the class around it, or holds no test.
    fn host<'n>(&self, class: &'n str) -> Option<&'n str> {
        enclosing(class).find(|host| self.executed.contains(host))
    }

    /// Once the gate has closed, a class that never began may have been a part of one that it kept from starting.
    fn was_deferred(&self, unit: &str) -> bool {
        let class = self.units.class_of(unit);
        let is_deferred = |name| self.left.contains(name);
        !self.left.is_empty() && (is_deferred(unit) || is_deferred(class) || self.host(class).is_none_or(is_deferred))
    }

    fn add_passes(&self, findings: &mut TestResults, subject: &Subject, trace: &Trace, started: &[&str]) {
        let usage = Usage::new(subject, trace, findings);
        // A few at a time, since their lists of keys are long.
        for names in started.chunks(256) {
            let results: Vec<_> = names.par_iter().map(|name| self.result(&usage, trace, name)).collect();
            for (name, result) in names.iter().zip(results) {
                match result {
                    Some(Ok((ms, keys))) => findings.pass(name, ms, keys),
                    Some(Err(why)) => findings.add_outcome(name, NonPass::Unrecorded(why)),
                    None => {}
                }
            }
        }
    }

    /// A unit's duration and keys in one process, or why it proves no pass. There is none if its class ran in another.
    fn result(&self, usage: &Usage, trace: &Trace, name: &str) -> Option<Result<(u64, Vec<KeyId>), String>> {
        let class = self.units.class_of(name);
        let host = self.host(class);
        let own = trace.units.get(host.unwrap_or(class));
        if host.is_some() && own.is_none() {
            return None;
        }
        if host.is_none() && self.is_filtered {
            return Some(Err("it never began, and the filter may be why".to_owned()));
        }
        // A method that never began ran as a part of its class, or the class's set-up decided against it.
        let method = trace.units.get(name).filter(|_| name != class);
        let parts = || own.into_iter().chain(method);
        if parts().any(|part| part.failed) {
            return Some(Err("it, or the class around it, reported a failure".to_owned()));
        }
        if let Some(why) = parts().find_map(|part| part.incomplete.clone()) {
            return Some(Err(why));
        }
        let has_failed_sibling = || self.units.of(class).iter().any(|unit| self.failed.contains(unit));
        if name != class && has_failed_sibling() && !method.is_some_and(|it| usage.entered(name, it.context)) {
            return Some(Err("its body did not run, and another method of its class failed".to_owned()));
        }
        if self.ending.red && host.is_none() && usage.ran_unheard(class) {
            return Some(Err("its runner is not known, and some test failed".to_owned()));
        }
        let has_cases = host == Some(class) && self.ending.with_cases.as_ref().is_none_or(|them| them.contains(class));
        let sharers = self.selected.get(class).map_or(1, Vec::len) as u64;
        let ms = |own: &UnitTrace| (own.ms / sharers + method.map_or(0, |method| method.ms)).max(1);
        let keys = usage.keys(class, parts().map(|part| part.context));
        Some(keys.map(|keys| (own.filter(|_| has_cases).map_or(NO_CASES, ms), keys)))
    }

    /// The units that failed or needed a retry. A failure that the build does not count was retried, or was a nested run's.
    fn setbacks(&self, listed: &[String]) -> BTreeMap<&'a str, NonPass> {
        let listed: BTreeSet<&str> = listed.iter().map(String::as_str).collect();
        let blamed = |case: &'a Case| {
            // A report's name may end in a suffix in parentheses.
            let classes = enclosing(case.class.split('(').next().unwrap_or_default());
            classes.filter(|class| listed.contains(class)).flat_map(|class| self.blamed(class, &case.name))
        };
        let traced = self.failed.iter().filter(|_| self.ending.red).flat_map(|name| self.units.of(name));
        let mut setbacks: BTreeMap<&str, NonPass> = traced.map(|unit| (unit, NonPass::Failed)).collect();
        setbacks.extend(self.ending.retried.iter().flat_map(blamed).map(|unit| (unit, NonPass::Retried)));
        setbacks.extend(self.ending.failed.iter().flat_map(blamed).map(|unit| (unit, NonPass::Failed)));
        setbacks
    }

    /// The units that a reported case of a class stands for. It is a method only if the traces agree. A class's own
    /// failure counts for its skipped methods too, since their absence may be its cause.
    fn blamed(&self, class: &'a str, case: &str) -> Vec<&'a str> {
        let is_named = |unit: &str| {
            let rest = units::method_name(unit).and_then(|method| case.strip_prefix(method));
            rest.is_some_and(|rest| !rest.starts_with(|next: char| next.is_alphanumeric() || next == '_'))
        };
        let mut methods = self.units.of(class);
        methods.retain(|unit| self.failed.contains(unit) && is_named(unit));
        if methods.is_empty() { self.units.of(class) } else { methods }
    }
}

/// A class's name, and those of the classes around it from the inside out.
fn enclosing(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| Some(name.rsplit_once('$')?.0))
}
