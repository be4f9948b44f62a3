//! Compiles the CLR profiler, which the adapter embeds. On a platform that it does not cover, the file stays empty.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for entry in fs::read_dir("hooks/profiler")? {
        println!("cargo::rerun-if-changed={}", entry?.path().display());
    }
    let (target, folder) = (env::var("TARGET")?, PathBuf::from(env::var("OUT_DIR")?));
    let library = folder.join("profiler.so");
    if target != "x86_64-unknown-linux-gnu" {
        return Ok(fs::write(library, [])?);
    }
    let compile = |source: &str, output: PathBuf, options: &[&str]| -> Result<(), Box<dyn std::error::Error>> {
        let mut rustc = Command::new(env::var("RUSTC")?);
        rustc.args(["--edition=2024", "--crate-type=cdylib", "--crate-name=ekstazi_profiler", "--cap-lints=allow"]);
        rustc.args(["-Copt-level=2", "-Cstrip=symbols", "--target", &target, source]).args(options);
        rustc.arg("-L").arg(&folder).arg("-o").arg(output);
        rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
        if rustc.status()?.success() { Ok(()) } else { Err(format!("{source} did not compile").into()) }
    };
    // `old_glibc.rs` says what this library and the two wrapped functions are for.
    let loader = ["-Cpanic=abort", "-Clink-arg=-Wl,-soname,libdl.so.2"];
    compile("hooks/profiler/libdl.rs", folder.join("libekstazi_dl.so"), &loader)?;
    compile("hooks/profiler/lib.rs", library, &["-Clto", "-Clink-arg=-Wl,--wrap=fstat64,--wrap=gettid"])
}
