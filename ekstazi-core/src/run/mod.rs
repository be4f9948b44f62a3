//! One run of a build command, from the choice of tests to their records. The `ekstazi` command and the hook processes
//! below it share a [`Run`].
//!
//! Each execution of tests in a run goes through three stages, and each stage is a type:
//!
//! 1. [`Preparation`] takes a snapshot of the inputs, to which the adapter adds its global inputs.
//! 2. [`Choice`] holds a decision for each unit. The adapter reports its triggers, and may select more units.
//! 3. [`Execution`] is the announced choice. The adapter runs the tests, and finishes it with their [`TestResults`].

mod cases;
mod choice;
mod coverage;
mod execution;
mod finishing;
mod flaky;
mod group_members;
mod method_coverage;
mod obstacles;
mod preparation;
mod reasons;
mod results;
mod saving;
mod schedule;
pub mod settings_check;
mod shared;

pub use choice::Choice;
pub use coverage::Measurement;
pub use execution::{Execution, Suspended};
pub use method_coverage::MethodCoverage;
pub use preparation::{Preparation, Suite};
pub use results::{KeyId, TestResults};
pub use shared::{Observer, Run};
