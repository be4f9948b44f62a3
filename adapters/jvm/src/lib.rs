//! Regression test selection for tests that run on a JVM.

mod ancestry;
mod design;
mod error;
mod exchange;
mod facts;
mod gradle;
mod graph;
mod helpers;
mod jvm_options;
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
mod shards;
mod state;
mod survey;
mod test_methods;
mod test_run;
mod testng;
mod today;
pub mod toolchain;
mod units;
mod usage;
mod verdict;
mod workers;
mod wrapper;

use helpers::Helpers;
use session::Session;
use test_run::{Case, Ending, TestRun};

pub use error::Error;
pub use gradle::Gradle;
pub use maven::Maven;
pub use test_run::{ClasspathEntry, Role};
