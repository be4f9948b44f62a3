//! Compiles the observer for Windows, which the adapter embeds. For any other target that file is empty.
//!
//! It also lets cargo lint the runtime and the observer, each on the target that it supports.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

const OBSERVER: &str = "observer.dll";

const OBSERVER_OPTIONS: [&str; 8] = [
    "--edition=2024",
    "--crate-type=cdylib",
    "--crate-name=ekstazi_observer",
    "--cfg=has_observer",
    "--cap-lints=allow",
    "--extern=ekstazi_native",
    "-Cstrip=symbols",
    "-Clto",
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=hooks/observer");
    println!("cargo::rustc-check-cfg=cfg(has_runtime, has_observer)");
    let target = env::var("TARGET")?;
    if target == ekstazi_native::TARGET {
        println!("cargo::rustc-cfg=has_runtime");
    }
    if target != ekstazi_native::WINDOWS_TARGET {
        return Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join(OBSERVER), [])?);
    }
    println!("cargo::rustc-cfg=has_observer");
    ekstazi_native::Compiler::with_hooks()?.compile(Path::new("hooks/observer/lib.rs"), OBSERVER, &OBSERVER_OPTIONS)
}
