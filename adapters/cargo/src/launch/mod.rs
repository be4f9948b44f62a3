//! Runs the user's cargo command with selection.
//!
//! Cargo has no extension point. So [`prepare`] makes it start the `ekstazi` binary in place of the compiler, the
//! runner and rustdoc, and the [`shims`] handle those calls. The shims hand each test program to [`suites`].

pub mod command;
pub mod hooks;
pub mod optimised_warning;
pub mod prepare;
pub mod run_configuration;
pub mod shim_names;
pub mod shims;
pub mod suites;
