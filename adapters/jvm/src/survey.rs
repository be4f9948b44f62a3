//! The project's own methods and those that ran, from which the core names the changes that no test executed.

use ekstazi_core::model::Key;
use ekstazi_core::run::MethodCoverage;
use ekstazi_core::trace::Trace;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::TestRun;
use crate::numbering::{Numbering, Probe};
use crate::usage::UNPROBED;

/// How the build tools end the names of folders and jars with test code.
const TEST_ENTRIES: [&str; 6] = [":tests", "/test", "Test", "/testFixtures", "-test-fixtures", "-tests"];

/// Surveys the program, given the traces of all that ran. There is none if a class ran without probes, or only the
/// tests that the user named.
pub(crate) fn of(numbering: &Numbering, test_run: &TestRun, traces: &[Trace]) -> Option<MethodCoverage> {
    let program = numbering.program;
    let unprobed = traces.iter().filter_map(|trace| Some(&trace.contexts[*trace.states.get(UNPROBED)?].code));
    if test_run.is_filtered
        || unprobed.flatten().any(|&probe| !matches!(numbering.probe(probe), Some(Probe::Method(..))))
    {
        return None;
    }
    let is_named_so = |name: &str| TEST_ENTRIES.iter().any(|end| name.ends_with(end));
    let mut holds_tests: Vec<bool> = test_run.classpath.iter().map(|entry| is_named_so(&entry.name)).collect();
    for class in test_run.classes.iter().filter_map(|name| numbering.find_binary(name)) {
        holds_tests[program.classes()[class].position] = true;
    }
    let main =
        (0..numbering.classes()).into_par_iter().filter(|&class| !holds_tests[program.classes()[class].position]);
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
