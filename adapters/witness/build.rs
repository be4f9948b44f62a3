//! Compiles the witness, which this crate embeds in two forms: as a shared library for the JVM, and as a flat image that
//! a process can map with one call. For a target that it does not support, both files are empty.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const OPTIONS: [&str; 12] = [
    "--edition=2024",
    "--crate-type=cdylib",
    "--crate-name=ekstazi_witness",
    "--cfg=has_witness",
    "--cfg=standalone",
    "--cap-lints=allow",
    "--extern=ekstazi_native",
    "-Clto",
    "-Cstrip=symbols",
    "-Clink-arg=-nostartfiles",
    "-Clink-arg=-Wl,-Bsymbolic",
    "-Clink-arg=-Wl,--entry=ekstazi_entries",
];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=hooks");
    println!("cargo::rustc-check-cfg=cfg(has_witness)");
    let folder = PathBuf::from(env::var("OUT_DIR")?);
    let (library, image) = (folder.join("witness.so"), folder.join("witness.image"));
    if env::var("TARGET")? != ekstazi_native::TARGET {
        fs::write(library, [])?;
        return Ok(fs::write(image, [])?);
    }
    // This lets cargo lint the witness too.
    println!("cargo::rustc-cfg=has_witness");

    for (name, text) in ekstazi_native::SOURCES {
        let path = folder.join("native").join(name);
        fs::create_dir_all(path.parent().unwrap_or(&folder))?;
        fs::write(path, text)?;
    }
    let compile = |source: &Path, output: &Path, options: &[&str]| -> Result<()> {
        let mut rustc = Command::new(env::var("RUSTC")?);
        rustc.args(["-Copt-level=2", "-Cpanic=abort", "--target", ekstazi_native::TARGET]).args(options).arg(source);
        rustc.arg("-L").arg(&folder).arg("-o").arg(output);
        if let Ok(linker) = env::var("RUSTC_LINKER") {
            rustc.arg(format!("-Clinker={linker}"));
        }
        if rustc.status()?.success() { Ok(()) } else { Err(format!("{} did not compile", source.display()).into()) }
    };
    compile(&folder.join("native/lib.rs"), &folder.join("libekstazi_native.rlib"), &ekstazi_native::RUSTC_OPTIONS)?;
    compile(Path::new("hooks/lib.rs"), &library, &OPTIONS)?;
    Ok(fs::write(image, flat::of(&fs::read(library)?)?)?)
}

#[path = "src/os/flat.rs"]
mod flat;
