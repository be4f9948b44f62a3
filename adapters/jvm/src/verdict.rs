//! Which units passed, by the traces and by the build tool's own account. Either can veto a pass.

use std::collections::{BTreeMap, BTreeSet};

use ekstazi_core::internal::trace::Trace;
use ekstazi_core::internal::{Findings, Setback};

use crate::Ending;
use crate::usage::{Subject, Usage};

/// Stands in where no JVM was started because none of the selected classes holds a test.
const NOTHING_RAN: &[u8] = b"ekstazi-trace\t1\nexit\n";

/// The duration of a class that the runner did not execute by itself. All others take at least a millisecond.
pub(crate) const NO_CASES: u64 = 0;

/// Judges the `selected` among the `listed` units. `unrecordable` says why no pass counts.
pub(crate) fn judge(
    subject: &Subject,
    mut traces: Vec<Trace>,
    ending: &Ending,
    (listed, selected): (&[String], &[&str]),
    unrecordable: Option<&str>,
) -> Findings {
    let mut findings = Findings::default();
    if traces.is_empty() && ending.cases == Some(0) {
        traces.push(Trace::parse(NOTHING_RAN));
    }
    let setbacks = setbacks(&traces, ending, listed);
    let unexplained = ending.red && !setbacks.values().any(|setback| *setback == Setback::Failed);
    let veto = (ending.cut_short.as_deref().or(unrecordable))
        .or(traces.iter().any(|trace| trace.failed_around).then_some("a set-up or a clean-up that tests share failed"))
        .or(unexplained.then_some("the execution failed, and no test class is to blame"))
        .or(traces.iter().find_map(|trace| trace.doubt.as_deref()));
    match veto {
        Some(why) => selected.iter().for_each(|unit| findings.set_back(unit, Setback::Unrecorded(why.to_owned()))),
        None => add_passes(&mut findings, subject, &traces, ending, selected),
    }
    for (unit, setback) in setbacks {
        findings.set_back(unit, setback);
    }
    findings
}

fn add_passes(findings: &mut Findings, subject: &Subject, traces: &[Trace], ending: &Ending, selected: &[&str]) {
    let executed: BTreeSet<&str> = traces
        .iter()
        .flat_map(|trace| &trace.units)
        .filter(|(_, unit)| unit.executed)
        .map(|(name, _)| name.as_str())
        .collect();
    for trace in traces {
        let usage = Usage::new(subject, trace, findings);
        for &name in selected {
            // A nested class that never began ran as a part of the class around it, or holds no test.
            let host = enclosing(name).find(|host| executed.contains(host));
            let own = trace.units.get(host.unwrap_or(name));
            if host.is_some() && own.is_none() {
                continue;
            }
            let obstacle = match own {
                Some(unit) if unit.failed => Some("it, or the class around it, reported a failure".to_owned()),
                Some(unit) if unit.incomplete.is_some() => unit.incomplete.clone(),
                _ if ending.red && host.is_none() && usage.ran_unheard(name) => {
                    Some("its runner is not known, and some test failed".to_owned())
                }
                _ => None,
            };
            let has_cases = host == Some(name) && ending.with_cases.as_ref().is_none_or(|them| them.contains(name));
            match obstacle.map_or_else(|| usage.keys(name, own.map(|unit| unit.context)), Err) {
                Ok(keys) => {
                    findings.pass(name, own.filter(|_| has_cases).map_or(NO_CASES, |unit| unit.ms.max(1)), keys)
                }
                Err(why) => findings.set_back(name, Setback::Unrecorded(why)),
            }
        }
    }
}

/// The units that failed or needed a retry. A failure that the build does not count was retried, or was a nested run's.
fn setbacks<'a>(traces: &'a [Trace], ending: &'a Ending, listed: &[String]) -> BTreeMap<&'a str, Setback> {
    let listed: BTreeSet<&str> = listed.iter().map(String::as_str).collect();
    let units_of = |names: &'a BTreeSet<String>| -> BTreeSet<&'a str> {
        // A report's name may end in a suffix in parentheses.
        let classes = names.iter().filter_map(|name| name.split('(').next());
        classes.flat_map(enclosing).filter(|class| listed.contains(class)).collect()
    };
    let mut setbacks: BTreeMap<&str, Setback> = BTreeMap::new();
    for (name, unit) in traces.iter().flat_map(|trace| &trace.units) {
        if ending.red && unit.failed {
            setbacks.insert(name, Setback::Failed);
        }
    }
    setbacks.extend(units_of(&ending.retried).into_iter().map(|unit| (unit, Setback::Retried)));
    setbacks.extend(units_of(&ending.failed).into_iter().map(|unit| (unit, Setback::Failed)));
    setbacks
}

/// A class's name, and those of the classes around it from the inside out.
fn enclosing(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| Some(name.rsplit_once('$')?.0))
}
