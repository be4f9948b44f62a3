//! The builds of the binary under test for the other platforms that this machine can run.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Platform {
    /// Windows' own build tools, under Wine.
    Windows,
    /// Under qemu, with arm64's Rust compiler and JVM. Cargo and Maven stay on this machine's processor.
    Arm64,
    /// The static build. Rust's tests are built for musl, and all others use this machine's glibc.
    Musl,
}

impl Platform {
    pub const ALL: [Self; 3] = [Self::Windows, Self::Arm64, Self::Musl];

    pub fn name(self) -> &'static str {
        match self {
            Self::Windows => "windows",
            Self::Arm64 => "arm64",
            Self::Musl => "musl",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.name() == name)
    }

    /// The platform's build. For Windows it is a script that starts `ekstazi.exe`, which lies beside it, under Wine.
    pub fn binary(self) -> Result<PathBuf, String> {
        static BINARIES: [OnceLock<Result<PathBuf, String>>; 3] = [const { OnceLock::new() }; 3];
        BINARIES[self as usize].get_or_init(|| self.place().map_err(|error| error.to_string())).clone()
    }

    fn place(self) -> Result<PathBuf, Box<dyn Error>> {
        let runner = ekstazi_toolchains::emulator(self.name())?;
        let built = match env::var_os("EKSTAZI_TEST_EMULATED_BINARY") {
            Some(given) => PathBuf::from(given),
            None => self.build(&runner.with_file_name("cross-cargo"))?,
        };
        if self != Self::Windows {
            return Ok(built);
        }
        let words = shlex::try_join([&runner, &built].map(|path| path.to_str().unwrap_or_default()))?;
        let (script, text) = (built.with_file_name("ekstazi"), format!("#!/usr/bin/env bash\nexec {words} \"$@\"\n"));
        if fs::read_to_string(&script).ok().as_ref() != Some(&text) {
            fs::write(&script, text)?;
            fs::set_permissions(&script, runner.metadata()?.permissions())?;
        }
        Ok(script)
    }

    fn build(self, cargo: &Path) -> Result<PathBuf, Box<dyn Error>> {
        let (target, file) = match self {
            Self::Windows => ("x86_64-pc-windows-msvc", "ekstazi.exe"),
            Self::Arm64 => ("aarch64-unknown-linux-gnu", "ekstazi"),
            Self::Musl => ("x86_64-unknown-linux-musl", "ekstazi"),
        };
        let (folder, mut cargo) = (Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("cross"), Command::new(cargo));
        cargo.args(["build", "--quiet", "--profile=cross", "--package=ekstazi", "--bins"]);
        cargo.args(["--target", target, "--target-dir"]);
        let output = cargo.arg(&folder).current_dir(env!("CARGO_MANIFEST_DIR")).output()?;
        match output.status.success() {
            true => Ok(folder.join(target).join("cross").join(file)),
            false => Err(format!("the build for {target} failed:\n{}", String::from_utf8_lossy(&output.stderr)).into()),
        }
    }
}
