//! Regression test selection for a test runner of your own: it remembers what each test used when it passed, and
//! says which tests a change can affect. Any doubt means that the test runs.
//!
//! It knows no build tool, starts no process and prints nothing.
//!
//! ```
//! use std::time::Instant;
//!
//! use ekstazi_core::{Checksum, Dependency, Outcome, Store};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let (root, run, schema_of) = (folder.path(), |_: &str| true, |table: &str| table.to_owned());
//! # for test in ["tax.sql", "bill.sql"] { std::fs::write(root.join(test), "")?; }
//! # for is_first in [true, false] {
//! let store = Store::open(root)?;
//! let suite = store.suite("sql", "queries").kind("table", |name| Some(Checksum::of(schema_of(name))));
//! let selection = suite.select(["tax.sql", "bill.sql"])?;
//! # assert!(selection.decisions().iter().all(|decision| decision.runs() == is_first));
//! for decision in selection.decisions().iter().filter(|decision| decision.runs()) {
//!     let (test, start) = (decision.test(), Instant::now());
//!     println!("{test} runs: {decision}");
//!     if run(test) {
//!         let used = [Dependency::file(test), Dependency::custom("table", "rates")];
//!         selection.record(test, Outcome::passed(start.elapsed(), used));
//!     } else {
//!         selection.record(test, Outcome::failed());
//!     }
//! }
//! selection.save()?;
//! # }
//! # Ok(())
//! # }
//! ```
//!
//! The example `shell_runner` does this for shell scripts. The feature `smart-checksums` adds `smart_checksum`, for
//! runners whose tests depend on class files, jars or .NET assemblies.

// The layers, from the bottom up. Each imports only those before it. The hidden ones serve ekstazi's own crates, and
// may change in any release.

#[doc(hidden)]
pub mod source;

#[doc(hidden)]
pub mod model;

#[doc(hidden)]
pub mod config;

mod secrets;

#[doc(hidden)]
pub mod store;

#[doc(hidden)]
pub mod project;

#[doc(hidden)]
pub mod trace;

#[doc(hidden)]
pub mod inputs;

#[doc(hidden)]
pub mod diff;

#[doc(hidden)]
pub mod select;

#[doc(hidden)]
pub mod run;

mod api;

#[cfg(feature = "smart-checksums")]
pub use api::smart_checksum;
pub use api::{Decision, Dependency, Error, Outcome, Reason, Selection, Store, Suite, Summary};
pub use ekstazi_base::Checksum;
