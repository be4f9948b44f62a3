//! The builds of the binary under test for the platforms that an emulator runs.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Platform {
    /// Windows' own build tools, under Wine.
    Windows,
    /// Under qemu, with the tests in an arm64 JVM. Maven itself stays on this machine's processor.
    Arm64,
}

impl Platform {
    pub const ALL: [Self; 2] = [Self::Windows, Self::Arm64];

    pub fn name(self) -> &'static str {
        match self {
            Self::Windows => "windows",
            Self::Arm64 => "arm64",
        }
    }

    /// A script that starts the platform's build in its emulator. Windows' build tools find `ekstazi.exe` beside it.
    pub fn script_for_binary(self) -> Result<PathBuf, String> {
        static SCRIPTS: [OnceLock<Result<PathBuf, String>>; 2] = [const { OnceLock::new() }; 2];
        SCRIPTS[self as usize].get_or_init(|| self.place().map_err(|error| error.to_string())).clone()
    }

    fn place(self) -> Result<PathBuf, Box<dyn Error>> {
        let runner = ekstazi_toolchains::emulator(self.name())?;
        let built = match env::var_os("EKSTAZI_TEST_EMULATED_BINARY") {
            Some(given) => PathBuf::from(given),
            None => self.build(&runner.with_file_name("cross-cargo"))?,
        };
        // On Linux the script has the binary's own name, so it needs another folder.
        let folder = if self == Self::Windows { built.with_file_name("") } else { built.with_file_name("script") };
        let words = shlex::try_join([&runner, &built].map(|path| path.to_str().unwrap_or_default()))?;
        let (script, text) = (folder.join("ekstazi"), format!("#!/usr/bin/env bash\nexec {words} \"$@\"\n"));
        if fs::read_to_string(&script).ok().as_ref() != Some(&text) {
            fs::create_dir_all(folder)?;
            fs::write(&script, text)?;
            fs::set_permissions(&script, runner.metadata()?.permissions())?;
        }
        Ok(script)
    }

    fn build(self, cargo: &Path) -> Result<PathBuf, Box<dyn Error>> {
        let (target, file) = match self {
            Self::Windows => ("x86_64-pc-windows-msvc", "ekstazi.exe"),
            Self::Arm64 => ("aarch64-unknown-linux-gnu", "ekstazi"),
        };
        let (folder, mut cargo) = (Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("cross"), Command::new(cargo));
        cargo.args([
            "build",
            "--quiet",
            "--package",
            "ekstazi",
            "--bin",
            "ekstazi",
            "--target",
            target,
            "--target-dir",
        ]);
        let output = cargo.arg(&folder).current_dir(env!("CARGO_MANIFEST_DIR")).output()?;
        match output.status.success() {
            true => Ok(folder.join(target).join("debug").join(file)),
            false => Err(format!("the build for {target} failed:\n{}", String::from_utf8_lossy(&output.stderr)).into()),
        }
    }
}
