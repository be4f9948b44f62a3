//! Compiles the CLR profilers that the adapter embeds: one for the target's system, and on Linux another for a runtime
//! that uses musl. The file of one that cannot be built is empty.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use ekstazi_native::{Compiler, Platform};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=hooks/profiler");
    println!("cargo::rustc-check-cfg=cfg(has_profiler)");
    let (target, folder) = (env::var("TARGET")?, PathBuf::from(env::var("OUT_DIR")?));
    let (usual, for_musl) = (folder.join("profiler.so"), folder.join("profiler-musl.so"));
    fs::write(&usual, [])?;
    fs::write(&for_musl, [])?;
    let Some(platform) = Platform::of(&target) else { return Ok(()) };
    // This lets cargo lint the profiler too.
    println!("cargo::rustc-cfg=has_profiler");
    if platform != Platform::Musl {
        return build(&target, &usual);
    }
    // A static binary runs on any Linux, so it carries the profiler for either C library.
    build(&target, &for_musl)?;
    let gnu = format!("{}-unknown-linux-gnu", env::var("CARGO_CFG_TARGET_ARCH")?);
    if !Compiler::libraries_of(&gnu)?.is_dir() {
        println!("cargo::warning=without the target {gnu}, ekstazi can select .NET tests only on musl");
        return Ok(());
    }
    build(&gnu, &usual)
}

fn build(target: &str, output: &Path) -> Result<()> {
    let (compiler, mut options) = (Compiler::with_hooks(target, &["--cfg=with_std"])?, vec!["--cfg=has_profiler"]);
    match Platform::of(target) {
        Some(Platform::Glibc) => {
            // `sys/linux/old_glibc.rs` says what this library and the two wrapped functions are for.
            let (source, library) = ("hooks/profiler/sys/linux/libdl.rs", compiler.folder.join("libekstazi_dl.so"));
            let of_library = ["-Cpanic=abort", "-Clink-arg=-Wl,-soname,libdl.so.2"];
            compiler.library("ekstazi_dl", source.as_ref(), &library, &of_library)?;
            options.push("-Clink-arg=-Wl,--wrap=fstat64,--wrap=gettid");
        }
        // The machine's own linker would bind a shared library to glibc, and its libgcc_s is for glibc too.
        Some(Platform::Musl) if env::var("HOST")? != target => {
            let unwinder = Compiler::libraries_of(target)?.join("self-contained/libunwind.a");
            fs::copy(unwinder, compiler.folder.join("libgcc_s.a"))?;
            options.push("-Clinker=musl-gcc");
        }
        _ => {}
    }
    compiler.library("ekstazi_profiler", "hooks/profiler/lib.rs".as_ref(), output, &options)
}
