//! Compiles a recorder from a build script.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::{Platform, RUSTC_OPTIONS, SOURCES};

/// The compiler of a build script, with this crate compiled for one target.
pub struct Compiler {
    /// Where it writes, below the script's output folder.
    pub folder: PathBuf,
    target: String,
}

impl Compiler {
    /// Compiles this crate for a target. `options` are for that crate alone.
    pub fn with_hooks(target: &str, options: &[&str]) -> Result<Self, Box<dyn Error>> {
        let this = Self { folder: Path::new(&env::var("OUT_DIR")?).join(target), target: target.to_owned() };
        for (name, text) in SOURCES {
            let path = this.folder.join("native").join(name);
            fs::create_dir_all(path.parent().unwrap_or(&this.folder))?;
            fs::write(path, text)?;
        }
        let options = [&RUSTC_OPTIONS[..], options].concat();
        this.compile(&this.folder.join("native/lib.rs"), &this.folder.join("libekstazi_native.rlib"), &options)?;
        Ok(this)
    }

    /// The folder of a target's standard library, which exists only if that is installed.
    pub fn libraries_of(target: &str) -> Result<PathBuf, Box<dyn Error>> {
        let answer = Command::new(env::var("RUSTC")?).args(["--print=target-libdir", "--target", target]).output()?;
        Ok(str::from_utf8(&answer.stdout)?.trim_end().into())
    }

    /// Compiles the crate `name` into a shared library that contains this crate.
    pub fn library(&self, name: &str, source: &Path, output: &Path, options: &[&str]) -> Result<(), Box<dyn Error>> {
        let own = ["--edition=2024", "--crate-type=cdylib", "--crate-name", name, "--cap-lints=allow"];
        // A static C library is musl's default, and cannot be in a shared library. On Windows it spares the user a DLL.
        let c_library = match Platform::of(&self.target) {
            Some(Platform::Windows) if env::var("CARGO_CFG_TARGET_FEATURE")?.contains("crt-static") => "+crt-static",
            _ => "-crt-static",
        };
        let rest = ["--extern=ekstazi_native", "-Clto", "-Cstrip=symbols", &format!("-Ctarget-feature={c_library}")];
        self.compile(source, output, &[&own[..], &rest, options].concat())
    }

    fn compile(&self, source: &Path, output: &Path, options: &[&str]) -> Result<(), Box<dyn Error>> {
        let mut rustc = Command::new(env::var("RUSTC")?);
        let linker = match env::var("TARGET")? == self.target {
            true => env::var("RUSTC_LINKER"),
            false => env::var(format!("CARGO_TARGET_{}_LINKER", self.target.to_uppercase().replace('-', "_"))),
        };
        rustc.args(linker.map(|linker| format!("-Clinker={linker}")));
        rustc.args(["-Copt-level=2", "--target", &self.target]).args(options).arg(source);
        rustc.arg("-L").arg(&self.folder).arg("-o").arg(output);
        if rustc.status()?.success() { Ok(()) } else { Err(format!("{} did not compile", source.display()).into()) }
    }
}
