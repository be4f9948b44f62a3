//! Compiles a recorder from a build script, for the target that cargo builds for.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::{RUSTC_OPTIONS, SOURCES};

/// The compiler of a build script, with this crate compiled for its target.
pub struct Compiler {
    folder: PathBuf,
    target: String,
}

impl Compiler {
    /// Compiles this crate into the script's output folder.
    pub fn with_hooks() -> Result<Self, Box<dyn Error>> {
        let this = Self { folder: env::var("OUT_DIR")?.into(), target: env::var("TARGET")? };
        for (name, text) in SOURCES {
            let path = this.folder.join("native").join(name);
            fs::create_dir_all(path.parent().unwrap_or(&this.folder))?;
            fs::write(path, text)?;
        }
        this.compile(
            &this.folder.join("native/lib.rs"),
            "libekstazi_native.rlib",
            &[&RUSTC_OPTIONS[..], &["--cfg=with_std"]].concat(),
        )?;
        Ok(this)
    }

    /// Compiles a crate into the file `output` of that folder.
    pub fn compile(&self, source: &Path, output: &str, options: &[&str]) -> Result<(), Box<dyn Error>> {
        let mut rustc = Command::new(env::var("RUSTC")?);
        rustc.args(["-Copt-level=2", "--target", &self.target]).args(options).arg(source);
        rustc.arg("-L").arg(&self.folder).arg("-o").arg(self.folder.join(output));
        rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
        if rustc.status()?.success() { Ok(()) } else { Err(format!("{} did not compile", source.display()).into()) }
    }
}
