//! How many units an execution runs at once. Too many only leaves more of a budget to the clock.

use std::thread;

use crate::TestRun;
use crate::program::Program;

const JUNIT_SWITCHES: [&str; 2] =
    ["junit.jupiter.execution.parallel.enabled", "junit.vintage.execution.parallel.enabled"];

pub(crate) fn of(test_run: &TestRun, program: &Program) -> usize {
    let is_on = |name: &str, value: &str| JUNIT_SWITCHES.contains(&name.trim()) && value.trim() == "true";
    let turns_on = |text: &str| text.lines().filter_map(|line| line.split_once(['=', ':'])).any(|(k, v)| is_on(k, v));
    let files = program.read_resources("junit-platform.properties");
    let is_parallel = test_run.properties.iter().any(|(name, value)| is_on(name, value))
        || test_run.setting.values().any(|text| turns_on(text))
        || files.iter().any(|bytes| turns_on(&String::from_utf8_lossy(bytes)));
    let threads = if is_parallel { test_run.threads.max(cores()) } else { test_run.threads };
    test_run.forks.max(1).saturating_mul(threads.max(1))
}

/// What a runner takes for the number of processors.
pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}
