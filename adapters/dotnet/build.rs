//! Compiles the CLR profiler, which the adapter embeds. For a target that it does not support, the file is empty.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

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
    let folder = PathBuf::from(env::var("OUT_DIR")?);
    let profiler = folder.join("profiler.so");
    if env::var("TARGET")? != ekstazi_native::TARGET {
        return Ok(fs::write(profiler, [])?);
    }
    // This lets cargo lint the profiler too.
    println!("cargo::rustc-cfg=has_profiler");

    for (name, text) in ekstazi_native::SOURCES {
        let path = folder.join("native").join(name);
        fs::create_dir_all(path.parent().unwrap_or(&folder))?;
        fs::write(path, text)?;
    }
    let compile = |source: &Path, output: &Path, options: &[&str]| -> Result<(), Box<dyn Error>> {
        let mut rustc = Command::new(env::var("RUSTC")?);
        rustc.args(["-Copt-level=2", "--target", ekstazi_native::TARGET]).args(options).arg(source);
        rustc.arg("-L").arg(&folder).arg("-o").arg(output);
        if let Ok(linker) = env::var("RUSTC_LINKER") {
            rustc.arg(format!("-Clinker={linker}"));
        }
        if rustc.status()?.success() { Ok(()) } else { Err(format!("{} did not compile", source.display()).into()) }
    };
    compile(&folder.join("native/lib.rs"), &folder.join("libekstazi_native.rlib"), &ekstazi_native::RUSTC_OPTIONS)?;

    // `sys/old_glibc.rs` says what this library and the two wrapped functions are for.
    let options = [&PROFILER_OPTIONS[..], &["-Cpanic=abort", "-Clink-arg=-Wl,-soname,libdl.so.2"]].concat();
    compile(Path::new("hooks/profiler/sys/libdl.rs"), &folder.join("libekstazi_dl.so"), &options)?;
    let linking = ["--extern=ekstazi_native", "-Clto", "-Clink-arg=-Wl,--wrap=fstat64,--wrap=gettid"];
    compile(Path::new("hooks/profiler/lib.rs"), &profiler, &[&PROFILER_OPTIONS[..], &linking].concat())
}
