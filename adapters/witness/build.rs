//! Compiles the witness, which this crate embeds in two forms: as a shared library for the JVM, and as a flat image that
//! a process can map with one call. It uses no C library, so it suits any. For a target that it does not support, both
//! files are empty.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use ekstazi_native::{Compiler, Platform};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const OPTIONS: [&str; 6] = [
    "--cfg=has_witness",
    "--cfg=standalone",
    "-Cpanic=abort",
    "-Clink-arg=-nostartfiles",
    "-Clink-arg=-Wl,-Bsymbolic",
    "-Clink-arg=-Wl,--entry=ekstazi_entries",
];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=hooks");
    println!("cargo::rustc-check-cfg=cfg(has_witness)");
    let (folder, target) = (PathBuf::from(env::var("OUT_DIR")?), env::var("TARGET")?);
    let (library, image) = (folder.join("witness.so"), folder.join("witness.image"));
    if !target.starts_with("x86_64-") || !matches!(Platform::of(&target), Some(Platform::Glibc | Platform::Musl)) {
        fs::write(library, [])?;
        return Ok(fs::write(image, [])?);
    }
    // This lets cargo lint the witness too.
    println!("cargo::rustc-cfg=has_witness");
    let compiler = Compiler::with_hooks(&target, &["-Cpanic=abort"])?;
    compiler.library("ekstazi_witness", "hooks/lib.rs".as_ref(), &library, &OPTIONS)?;
    Ok(fs::write(image, flat::of(&fs::read(library)?)?)?)
}

#[path = "src/os/flat.rs"]
mod flat;
