//! The compiler options that give a crate its probes, and a program its runtime.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use crate::toolchain::Hooks;

/// They put a probe at the entry of each function, and add a table of the functions' addresses.
pub const OPTIONS: [&str; 6] = [
    "-Cpasses=sancov-module",
    "-Cllvm-args=-sanitizer-coverage-level=1",
    "-Cllvm-args=-sanitizer-coverage-trace-pc-guard",
    "-Cllvm-args=-sanitizer-coverage-pc-table",
    // Otherwise the encoding of a call depends on the callee's codegen unit.
    "-Crelro-level=partial",
    // Only this scheme tells the instances of a generic function apart without a hash.
    "-Csymbol-mangling-version=v0",
];

/// The variables that tell the linker shim of the user's linker, the runtime, the sysroot and the crate's note.
pub const LINKER_VARIABLES: [&str; 4] = ["EKSTAZI_LINKER", "EKSTAZI_RUNTIME", "EKSTAZI_SYSROOT", "EKSTAZI_CRATE"];

/// Makes the compiler call the linker shim, which calls the user's `linker`.
pub fn link_through_shim(rustc: &mut Command, hooks: &Hooks, sysroot: &Path, note: &Path, linker: Option<&Path>) {
    rustc.arg(["-Clinker=".as_ref(), hooks.linker.as_os_str()].into_iter().collect::<OsString>());
    let values = [linker.unwrap_or("cc".as_ref()), &hooks.runtime(), sysroot, note].map(Path::to_owned);
    rustc.envs(LINKER_VARIABLES.into_iter().zip(values));
}

/// What starts each of the words that tell the linker shim of a doctest's link. A variable would reach the doctests too.
pub const FOR_DOCTESTS: &str = "--ekstazi=";

/// The same for rustdoc. `values` are the user's linker, the sysroot, a folder for the descriptions and the library's name.
pub fn link_doctests_through_shim(rustdoc: &mut Command, hooks: &Hooks, values: [&Path; 4]) {
    rustdoc.arg(format!("-Clinker={}", hooks.linker.display()));
    rustdoc.args(values.map(|value| format!("-Clink-arg={FOR_DOCTESTS}{}", value.display())));
}
