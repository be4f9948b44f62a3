//! Makes sure that skipping does not change whether a run without tests fails.
//!
//! Microsoft.Testing.Platform fails a run that executes no test, and so does VSTest under `TreatNoTestsAsError`.
//! Skipping must not cause that failure. It must not hide it either, which would happen if the skipped units execute no
//! test. Such a unit is called idle, and its record says so. Under a filter, one ignored test may make a unit idle.

use std::collections::BTreeSet;
use std::process::ExitStatus;

use ekstazi_core::model::{Key, Reason};
use ekstazi_core::run::{Choice, Run};

use super::project::Project;
use super::{TestPlatform, pipe};
use crate::program::{idle_key, is_idle_key, partly_idle_key};
use crate::record::instructions::WithoutTests;
use crate::record::log::Log;

/// Microsoft.Testing.Platform's exit code for a run without tests.
const ZERO_TESTS: i32 = 8;

impl Project<'_> {
    pub(super) fn without_tests(&self) -> WithoutTests {
        match self.invocation.platform {
            TestPlatform::TestingPlatform => WithoutTests::Excused,
            TestPlatform::VsTest if self.invocation.arguments.settings.has_name_with("treatnotestsaserror") => {
                WithoutTests::Fails
            }
            TestPlatform::VsTest => WithoutTests::Passes,
        }
    }

    /// The units whose records say that they may execute no test. If every unit is idle, all are selected.
    pub(super) fn find_idle(&self, run: &Run, choice: &mut Choice<'_>) -> BTreeSet<String> {
        if self.without_tests() == WithoutTests::Passes {
            return BTreeSet::new();
        }
        // If the records cannot be read, the core has already warned and selected every unit.
        let records = run.records(&choice.report().scope).unwrap_or_default();
        let markers: BTreeSet<&Key> = records.keys().filter(|key| is_idle_key(key)).collect();
        let units = choice.units().iter().map(|unit| &unit.name);
        let is_filtered = self.invocation.arguments.is_filtered();
        let is_idle = |unit: &&String| {
            markers.contains(&idle_key(unit)) || (is_filtered && markers.contains(&partly_idle_key(unit)))
        };
        let idle: BTreeSet<String> = units.filter(is_idle).cloned().collect();
        if idle.len() == choice.units().len() {
            choice.add(|_| {
                Some(Reason::Forced {
                    why: "no unit is known to execute a test, and a run without tests may fail the build".into(),
                })
            });
        }
        idle
    }

    /// Turns the status into a success if the host executed no test only because ekstazi skipped or deferred them all.
    pub(super) fn allow_run_without_tests(&self, status: ExitStatus, logs: &[Log]) -> ExitStatus {
        let results = || logs.iter().flat_map(|log| log.results.values());
        let has_skipped = logs.iter().any(|log| log.has_skipped) || results().any(|it| it.was_deferred);
        let has_finished = logs.iter().all(|log| log.frameworks.values().all(|has_finished| *has_finished));
        let is_excused = self.without_tests() == WithoutTests::Excused
            && (status.success() || status.code() == Some(ZERO_TESTS))
            && has_skipped
            && has_finished
            && !results().any(|it| it.has_passed || it.has_failed);
        if !is_excused {
            return status;
        }
        if let Some(pipe) = self.invocation.arguments.pipe() {
            let runtime =
                logs.iter().find(|log| !log.frameworks.is_empty()).and_then(|it| it.runtime.rsplit(['/', '\\']).next());
            // An error is ignored: the host has done its own handshake, so up to SDK 10 the exit code is enough.
            _ = pipe::report_all_skipped(pipe, self.invocation.request, runtime);
        }
        ExitStatus::default()
    }
}
