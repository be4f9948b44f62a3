//! Compiles the CLR profiler, which the adapter embeds. On a platform that it does not cover, the file stays empty.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for entry in fs::read_dir("hooks/profiler")? {
        println!("cargo::rerun-if-changed={}", entry?.path().display());
    }
    let (target, library) = (env::var("TARGET")?, PathBuf::from(env::var("OUT_DIR")?).join("profiler.so"));
    if target != "x86_64-unknown-linux-gnu" {
        return Ok(fs::write(library, [])?);
    }
    let mut rustc = Command::new(env::var("RUSTC")?);
    rustc.args(["--edition=2024", "--crate-type=cdylib", "--crate-name=ekstazi_profiler", "--cap-lints=allow"]);
    rustc.args(["-Copt-level=2", "-Clto", "-Cstrip=symbols", "--target", &target, "hooks/profiler/lib.rs", "-o"]);
    rustc.arg(library).args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    if rustc.status()?.success() { Ok(()) } else { Err("the CLR profiler did not compile".into()) }
}
