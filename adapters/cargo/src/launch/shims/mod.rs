//! What the binary does when cargo or the compiler starts it under a shim's name.

mod compiler;
mod fallback;
mod linker;
mod plain_runner;
mod runner;
mod rustdoc;

use std::process::ExitStatus;

use ekstazi_adapter::ShimCall;

use super::shim_names::Shim;
use crate::Error;

/// Handles one call of a shim, and returns the status to exit with.
pub fn run(shim: Shim, call: &ShimCall<'_>) -> Result<ExitStatus, Error> {
    match shim {
        Shim::Compiler => compiler::compile(call.arguments),
        Shim::MemberCompiler => compiler::compile_member(call.arguments),
        Shim::Linker => linker::link(call.arguments),
        Shim::Runner => runner::run(call),
        Shim::Rustdoc => rustdoc::run(call),
        Shim::PlainRunner => plain_runner::run(call),
    }
}
