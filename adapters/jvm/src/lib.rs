//! Regression test selection for tests that run on a JVM.

mod error;
pub mod hooks;
pub mod program;
mod test_run;

pub use error::Error;
pub use test_run::{ClasspathEntry, Ending, Role, TestRun};
