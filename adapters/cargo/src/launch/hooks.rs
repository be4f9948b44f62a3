//! Gets the hooks for the user's compiler.

use super::shim_names::Shim;
use crate::Error;
use crate::record::self_test;
use crate::toolchain::{Hooks, Toolchain};

/// Tells the user what it means that a compiler has no hooks.
pub const EVERY_TEST_RUNS: &str = "every test runs, since nothing can see what it uses";

/// Builds the hooks and runs their self-test, once for each compiler. `retry` repeats a self-test that has failed.
pub fn ensure(toolchain: &Toolchain, retry: bool) -> Result<Hooks, Error> {
    toolchain.hooks(retry, Shim::Linker.path()?, self_test::run)
}
