//! Simple methods: those whose calls show all that they can do. They need no exit probe, which hot code pays for most.

use rayon::prelude::*;

use super::calls::{Calls, Subject};
use super::known_types::is_inert;
use crate::program::numbering::{Numbering, ProbeId};

/// How deep the calls below a simple method may go. Its users depend on all of them that any test ran.
const LAYERS: usize = 3;

/// For each probe, whether its method calls only inert methods of the JDK and other simple methods.
pub(super) fn simple_methods(numbering: &Numbering, calls: &Calls) -> Vec<bool> {
    let stays_in_project = |probe: ProbeId| {
        let Some(method) = numbering.method(probe).filter(|it| !it.has_dynamic_call) else { return false };
        let own = method.calls.iter().filter(|call| !is_inert(call));
        // A method whose flow could not be followed has no steps.
        (own.clone().next().is_none() || calls.callees(probe).next().is_some())
            && own.clone().all(|call| numbering.program.find(&call.owner).is_some())
    };
    let candidates: Vec<bool> = (0..numbering.len()).into_par_iter().map(stays_in_project).collect();
    let mut is_simple = vec![false; numbering.len()];
    for _ in 0..=LAYERS {
        let has_simple_callees = |probe: ProbeId| {
            calls.steps(probe).iter().filter(|step| matches!(step.subject, Subject::Project(_))).all(|step| {
                let targets = calls.few_targets(step);
                step.library.is_none() && !targets.is_empty() && targets.iter().all(|&it| is_simple[it])
            })
        };
        is_simple = (0..numbering.len()).into_par_iter().map(|it| candidates[it] && has_simple_callees(it)).collect();
    }
    is_simple
}
