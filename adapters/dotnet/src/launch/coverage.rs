//! Finds out how a project's coverage is measured, and hands coverlet the hits of the skipped tests.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, thread};

use ekstazi_core::model::Trigger;
use ekstazi_core::run::{Choice, Measurement};
use rustc_hash::FxHashSet;

use super::project::{Invocation, Project};
use crate::record::coverlet;

/// The name under which VSTest knows coverlet's collector, in lower case.
const COLLECTOR: &str = "xplat code coverage";

/// The file that the profiler creates in a test host, which then waits for the points.
const HOST_STARTED: &str = "host-started";

impl Project<'_> {
    /// Whether coverlet measures the tests, in a way that the recorder can follow.
    pub(super) fn has_coverlet(&self) -> bool {
        let arguments = self.invocation.arguments;
        let is_collected = arguments.settings.has_collector(COLLECTOR)
            || arguments
                .values("collect")
                .any(|it| it.to_lowercase().starts_with(COLLECTOR) || it.contains("Coverlet"));
        let is_instrumented = self.program.modules.iter().any(|module| module.built != module.path);
        (is_collected || is_instrumented) && self.other_coverage_tool().is_none()
    }

    /// Tells the choice how the coverage is measured and checked.
    pub(super) fn prepare_coverage(&self, choice: &mut Choice<'_>) {
        let Invocation { request, arguments, .. } = self.invocation;
        let has_gate = request.has_threshold || arguments.settings.has_name_with("threshold");
        if self.has_coverlet() {
            let digests = FxHashSet::from_iter(coverlet::digests(&self.program));
            // A pass of a whole unit covers more than the tests that a filter leaves of it.
            let tool = format!("coverlet {}", arguments.filter().join("\n"));
            choice.carry_coverage(&Measurement { tool: &tool, exists: &|it| digests.contains(&it), has_gate });
        } else if has_gate {
            choice.apply(&Trigger::CoverageGate { name: "the coverage threshold".to_owned() });
        } else if let Some(tool) = self.other_coverage_tool() {
            choice.apply(&Trigger::CoverageGate { name: format!("the coverage measurement of {tool}") });
        }
    }

    fn other_coverage_tool(&self) -> Option<&'static str> {
        let mut references = self.program.modules.iter().flat_map(|module| &module.assembly.references);
        if self.invocation.arguments.has("coverlet") {
            Some("coverlet.MTP")
        } else if references.any(|name| name.starts_with("AltCover.Recorder")) {
            Some("AltCover")
        } else if self.program.modules.iter().any(|module| module.tracker(&self.program.types).is_some()) {
            Some("a coverlet whose copies of the original assemblies were not found")
        } else {
            None
        }
    }
}

/// Does `run`, and calls `prepare` once a test host has started. The collector has instrumented the assemblies by then.
pub(super) fn at_start_of_host<R, P: Send>(
    folder: &std::path::Path,
    run: impl FnOnce() -> R,
    prepare: impl FnOnce() -> P + Send,
) -> (R, Option<P>) {
    let has_ended = AtomicBool::new(false);
    thread::scope(|scope| {
        let waiter = scope.spawn(|| {
            while !has_ended.load(Ordering::Relaxed) {
                if fs::exists(folder.join(HOST_STARTED)).unwrap_or(false) {
                    return Some(prepare());
                }
                thread::sleep(Duration::from_millis(2));
            }
            None
        });
        let result = run();
        has_ended.store(true, Ordering::Relaxed);
        (result, waiter.join().ok().flatten())
    })
}
