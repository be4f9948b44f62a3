//! Regression test selection for tests that run on a JVM.

mod design;
mod error;
mod exchange;
mod facts;
mod gradle;
mod graph;
mod helpers;
pub mod hooks;
mod jvm_options;
mod lanes;
mod launcher;
mod layout;
mod maven;
mod numbering;
mod paths;
mod plan;
mod platform;
pub mod program;
mod session;
mod setting;
mod state;
mod survey;
mod test_methods;
mod test_run;
mod testng;
mod today;
mod units;
mod usage;
mod verdict;

pub use error::Error;
pub use gradle::Gradle;
use helpers::Helpers;
pub use maven::Maven;
use session::Session;
use test_run::{Case, Ending, TestRun};
pub use test_run::{ClasspathEntry, Role};
