//! Regression test selection for tests that run on a JVM.

pub mod program;
mod test_run;

pub use test_run::{ClasspathEntry, Ending, Role, TestRun};
