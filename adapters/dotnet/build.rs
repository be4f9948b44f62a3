//! Compiles the CLR profiler, which the adapter embeds. For a target that it does not support, the file is empty.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

const PROFILER: &str = "profiler.so";

const PROFILER_OPTIONS: [&str; 6] = [
    "--edition=2024",
    "--crate-type=cdylib",
    "--crate-name=ekstazi_profiler",
    "--cfg=has_profiler",
    "--cap-lints=allow",
    "-Cstrip=symbols",
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=hooks/profiler");
    println!("cargo::rustc-check-cfg=cfg(has_profiler)");
    let target = env::var("TARGET")?;
    if ![ekstazi_native::TARGET, ekstazi_native::WINDOWS_TARGET].contains(&target.as_str()) {
        return Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join(PROFILER), [])?);
    }
    // This lets cargo lint the profiler too.
    println!("cargo::rustc-cfg=has_profiler");

    let (compiler, source) = (ekstazi_native::Compiler::with_hooks()?, Path::new("hooks/profiler/lib.rs"));
    let mut options = [&PROFILER_OPTIONS[..], &["--extern=ekstazi_native", "-Clto"]].concat();
    if target == ekstazi_native::TARGET {
        // `sys/linux/old_glibc.rs` says what this library and the two wrapped functions are for.
        let of_library = [&PROFILER_OPTIONS[..], &["-Cpanic=abort", "-Clink-arg=-Wl,-soname,libdl.so.2"]].concat();
        compiler.compile(Path::new("hooks/profiler/sys/linux/libdl.rs"), "libekstazi_dl.so", &of_library)?;
        options.push("-Clink-arg=-Wl,--wrap=fstat64,--wrap=gettid");
    }
    compiler.compile(source, PROFILER, &options)
}
