//! Compiles the observer for Windows, which the adapter embeds. For any other target that file is empty.
//!
//! It also lets cargo lint the runtime and the observer, each on the targets that it supports.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use ekstazi_native::{Compiler, Platform};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=hooks/observer");
    println!("cargo::rustc-check-cfg=cfg(has_runtime, has_observer)");
    let (target, observer) = (env::var("TARGET")?, Path::new(&env::var("OUT_DIR")?).join("observer.dll"));
    match Platform::of(&target) {
        Some(Platform::Glibc | Platform::Musl) => println!("cargo::rustc-cfg=has_runtime"),
        Some(Platform::Windows) => {
            println!("cargo::rustc-cfg=has_observer");
            let (compiler, source) = (Compiler::with_hooks(&target, &["--cfg=with_std"])?, "hooks/observer/lib.rs");
            return compiler.library("ekstazi_observer", source.as_ref(), &observer, &["--cfg=has_observer"]);
        }
        Some(Platform::MacOs) | None => {}
    }
    Ok(fs::write(observer, [])?)
}
