//! One execution of tests, from the choice to the records. Nothing here depends on the build tool.
//!
//! A [`Session`] is opened on a [`TestRun`]. It chooses among the `units` and writes the agent's `instructions`. After
//! the tests, `outcomes` decides which units passed, and `usage` finds what each of them depends on.

mod coverage;
mod diff_layout;
mod global_inputs;
mod instructions;
mod method_coverage;
mod outcomes;
mod rewritten_classes;
mod session;
pub mod shards;
mod test_run;
mod units;
mod usage;
mod witnessed;
pub mod workers;

pub use coverage::{CoverageAgent, Gate};
pub use session::Session;
pub use test_run::{Case, Ending, ReportedCase, TestRun};
pub use units::helpers::Helpers;
