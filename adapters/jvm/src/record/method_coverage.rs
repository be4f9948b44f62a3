//! Method coverage: the project's methods and which of them ran. The core uses it to list changes that no test
//! executed.

use ekstazi_core::model::Key;
use ekstazi_core::run::MethodCoverage;
use ekstazi_core::trace::Trace;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::TestRun;
use super::usage::UNPROBED;
use crate::program::numbering::{Numbering, Probe};

/// Suffixes of the names of classpath entries that contain test code.
const TEST_ENTRIES: [&str; 6] = [":tests", "/test", "Test", "/testFixtures", "-test-fixtures", "-tests"];

/// The coverage that the traces show. There is none if a class ran without probes, or if the user filtered the tests.
pub(crate) fn of(numbering: &Numbering, test_run: &TestRun, traces: &[Trace]) -> Option<MethodCoverage> {
    let program = numbering.program;
    let unprobed = traces.iter().filter_map(|trace| Some(&trace.contexts[*trace.states.get(UNPROBED)?].code));
    if test_run.is_filtered
        || unprobed.flatten().any(|&probe| !matches!(numbering.probe(probe), Some(Probe::Method(..))))
    {
        return None;
    }
    let is_named_so = |name: &str| TEST_ENTRIES.iter().any(|end| name.ends_with(end));
    let mut has_tests: Vec<bool> = test_run.classpath.iter().map(|entry| is_named_so(&entry.name)).collect();
    for class in test_run.classes.iter().filter_map(|name| numbering.find_binary(name)) {
        has_tests[program.classes()[class].position] = true;
    }
    let main = (0..numbering.classes()).into_par_iter().filter(|&class| !has_tests[program.classes()[class].position]);
    let methods = main.flat_map_iter(|class| {
        program.written_methods(class).iter().filter_map(move |&index| {
            Some((program.method_key(class, index), program.method(class, &program.method_name(class, index))?))
        })
    });
    let ran: FxHashSet<usize> =
        traces.iter().flat_map(|trace| &trace.contexts).flat_map(|context| &context.code).copied().collect();
    let key = |probe| -> Option<Key> {
        let Probe::Method(class, index) = numbering.probe(probe)? else { return None };
        Some(program.method_key(class, index))
    };
    Some(MethodCoverage { methods: methods.collect(), executed: ran.into_iter().filter_map(key).collect() })
}
