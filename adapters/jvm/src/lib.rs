//! Regression test selection for tests that run on a JVM, under Maven or Gradle.
//!
//! The folders are layers, and each imports only those after it in this list:
//!
//! - `launch` starts a build with the hooks, and answers them. It implements the adapter traits.
//! - `install` is what `ekstazi init` adds to a project.
//! - `build_tool` finds out about the user's Maven, Gradle and JVM before a build starts.
//! - `record` chooses the tests of one execution, and turns its traces into records. It knows no build tool.
//! - `inspect` reads compiled classes for the analyses and for `--since`.
//! - [`program`] is the code on a classpath, with its checksums.
//! - [`toolchain`] compiles the hooks.
//! - `error` and `os` serve them all.

mod build_tool;
mod error;
mod inspect;
mod install;
mod launch;
mod os;
pub mod program;
mod record;
pub mod toolchain;

pub use error::Error;
pub use launch::{Gradle, Maven};
pub use program::{ClasspathEntry, Role};
