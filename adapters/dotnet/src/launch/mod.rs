//! The launcher, which MSBuild starts in place of the test platform, once for each test project and target framework.
//!
//! `command` puts our import into the build, and `answer` tells that import to start the launcher. The launcher begins
//! in `entry`, chooses the tests in `project`, and runs them with the recorder in `host`.

mod answer;
mod arguments;
mod bypassed;
mod callers;
mod command;
mod coverage;
mod entry;
mod global_inputs;
mod host;
mod no_tests;
mod original;
mod pipe;
mod project;
mod request;
mod schedule;
mod settings;
mod triggers;
mod trx;
mod words;

use std::process::ExitStatus;

use ekstazi_adapter::{AdapterError, ShimCall};

pub use bypassed::report as report_bypassed;
pub use command::prepare;

/// What `dotnet test` runs the tests with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TestPlatform {
    VsTest,
    /// Microsoft.Testing.Platform.
    TestingPlatform,
}

/// Runs the shim that the call names, if it is one of this adapter's.
pub fn run_shim(call: &ShimCall<'_>) -> Option<Result<ExitStatus, AdapterError>> {
    Some(match call.name {
        "ekstazi-msbuild" => answer::give(call),
        "ekstazi-vstest" => entry::launch(TestPlatform::VsTest, call),
        "ekstazi-testing-platform" => entry::launch(TestPlatform::TestingPlatform, call),
        _ => return None,
    })
}
