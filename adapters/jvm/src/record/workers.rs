//! Estimates how many units an execution runs at once, for budgets. An estimate that is too high is harmless: more
//! units are selected, and the deadline defers the rest.

use std::collections::BTreeMap;
use std::thread;

use ekstazi_core::config::properties;

use super::TestRun;
use crate::program::Program;

const JUNIT_SWITCHES: [&str; 2] =
    ["junit.jupiter.execution.parallel.enabled", "junit.vintage.execution.parallel.enabled"];

pub(crate) fn of(test_run: &TestRun, program: &Program) -> usize {
    let turns_on = |properties: &BTreeMap<String, String>| {
        JUNIT_SWITCHES.iter().any(|name| properties.get(*name).is_some_and(|value| value.trim() == "true"))
    };
    let text_turns_on = |text: &[u8]| properties::parse(text).is_ok_and(|properties| turns_on(&properties));
    // Surefire's `configurationParameters` are a global input in the syntax of a properties file.
    let is_parallel = turns_on(&test_run.properties)
        || test_run.global_inputs.values().any(|text| text_turns_on(text.as_bytes()))
        || program.read_resources("junit-platform.properties").iter().any(|bytes| text_turns_on(bytes));
    let threads = if is_parallel { test_run.threads.max(cores()) } else { test_run.threads };
    test_run.forks.max(1).saturating_mul(threads.max(1))
}

/// The number of processors, as a runner would count them.
pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}
