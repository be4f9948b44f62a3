//! The adapter's side of the recorder: it writes the instructions for a test host, and turns the host's logs into each
//! unit's result and dependencies.

pub mod coverlet;
pub mod instructions;
pub mod log;
pub mod method_coverage;
pub mod results;
pub mod self_test;
mod usage;
