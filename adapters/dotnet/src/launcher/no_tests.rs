//! Keeps the verdict on a run without tests as the plain command gives it.
//!
//! Microsoft.Testing.Platform fails a run that executes no test, and so does VSTest under `TreatNoTestsAsError`.
//! Skipping must not cause that failure. Nor may it hide it, as it would if the skipped units execute no test either.
//! Such a unit is called idle, and its record says so. Under a filter, one skipped test may make a unit idle.

use std::collections::BTreeSet;
use std::process::ExitStatus;

use ekstazi_core::model::{Key, Reason};
use ekstazi_core::run::{Choice, Run};

use super::{Platform, Project, pipe};
use crate::log::Log;
use crate::plan::WithoutTests;
use crate::program::{idle_key, is_idle_key, partly_idle_key};

/// Microsoft.Testing.Platform's exit code for a run without tests.
const ZERO_TESTS: i32 = 8;

impl Project<'_> {
    pub(super) fn without_tests(&self) -> WithoutTests {
        match self.request.platform {
            Platform::TestingPlatform => WithoutTests::Excused,
            Platform::VsTest if self.request.arguments.mentions("treatnotestsaserror") => WithoutTests::Fails,
            Platform::VsTest => WithoutTests::Passes,
        }
    }

    /// The units with a record which says that they may execute no test. If all are such, they are selected.
    pub(super) fn find_idle(&self, run: &Run, choice: &mut Choice<'_>) -> BTreeSet<String> {
        if self.without_tests() == WithoutTests::Passes {
            return BTreeSet::new();
        }
        // Where the records cannot be read, the choice has said so and has selected everything.
        let records = run.records(&choice.report().scope).unwrap_or_default();
        let marks: BTreeSet<&Key> = records.keys().filter(|key| is_idle_key(key)).collect();
        let units = choice.units().iter().map(|unit| &unit.name);
        let is_filtered = self.request.arguments.is_filtered();
        let is_idle =
            |unit: &&String| marks.contains(&idle_key(unit)) || (is_filtered && marks.contains(&partly_idle_key(unit)));
        let idle: BTreeSet<String> = units.filter(is_idle).cloned().collect();
        if idle.len() == choice.units().len() {
            choice.add(|_| Some(Reason::Forced { why: "no test is known to run, which may fail the build".into() }));
        }
        idle
    }

    /// Passes a host that executed no test only because we took its tests out.
    pub(super) fn excuse(&self, status: ExitStatus, logs: &[Log]) -> ExitStatus {
        let results = || logs.iter().flat_map(|log| log.results.values());
        let has_spared = logs.iter().any(|log| log.has_spared) || results().any(|it| it.was_deferred);
        let has_finished = logs.iter().all(|log| log.frameworks.values().all(|has_finished| *has_finished));
        let is_excused = self.without_tests() == WithoutTests::Excused
            && (status.success() || status.code() == Some(ZERO_TESTS))
            && has_spared
            && has_finished
            && !results().any(|it| it.has_passed || it.has_failed);
        if !is_excused {
            return status;
        }
        if let Some(pipe) = self.request.arguments.pipe() {
            let runtime =
                logs.iter().find(|log| !log.frameworks.is_empty()).and_then(|it| it.runtime.rsplit('/').next());
            // The host has greeted `dotnet test`, so up to SDK 10 the exit code is enough.
            _ = pipe::report_spared(pipe, self.request.facts, runtime);
        }
        ExitStatus::default()
    }
}
