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
//! The example `shell_runner` does this for shell scripts. The feature `internal` is for ekstazi's own crates.

#![cfg_attr(not(feature = "internal"), expect(dead_code, unused_imports, reason = "most of it serves the adapters"))]

mod adapter;
mod addition;
#[cfg(feature = "internal")]
mod archive;
#[cfg(feature = "internal")]
mod artifact;
#[cfg(feature = "internal")]
mod assembly;
mod budget;
mod checksum;
#[cfg(feature = "internal")]
mod classfile;
mod conversation;
#[cfg(feature = "internal")]
mod cursor;
#[cfg(feature = "internal")]
mod design;
mod ekstazirc;
mod environment;
mod error;
mod exact_text;
mod execution;
mod file_cache;
mod file_lock;
mod findings;
mod folder;
mod gate;
#[cfg(feature = "internal")]
mod generic;
mod graph;
mod home;
mod hook_cache;
mod inputs;
#[cfg(feature = "internal")]
mod integration;
mod key;
mod library;
mod lineage;
mod lines;
mod options;
mod order;
mod patterns;
#[cfg(feature = "internal")]
mod platform;
mod project;
mod properties;
mod reason;
mod redaction;
mod report;
mod run;
mod scope;
mod sealed;
mod selector;
mod settings;
mod settings_check;
mod shard;
mod since;
mod source;
mod stand_in;
mod store;
mod temporary_folder;
mod trace;
mod unit_name;
mod unmatched;

#[cfg(feature = "internal")]
#[doc(hidden)]
pub mod internal;
#[cfg(not(feature = "internal"))]
mod internal;

pub use checksum::Checksum;
pub use library::{Decision, Dependency, Error, Outcome, Reason, Selection, Store, Suite, Summary};
