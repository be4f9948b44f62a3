//! The Windows build of the binary under test.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

const TARGET: &str = "x86_64-pc-windows-msvc";

/// A script that starts that build under Wine. Windows' build tools find `ekstazi.exe` beside it.
pub fn script_for_binary() -> Result<PathBuf, String> {
    static SCRIPT: LazyLock<Result<PathBuf, String>> = LazyLock::new(|| place().map_err(|error| error.to_string()));
    SCRIPT.clone()
}

fn place() -> Result<PathBuf, Box<dyn std::error::Error>> {
    let tools = ekstazi_toolchains::windows()?;
    let binary = match env::var_os("EKSTAZI_TEST_WINDOWS_BINARY") {
        Some(given) => PathBuf::from(given),
        None => build(&tools)?,
    };
    let script = binary.with_file_name("ekstazi");
    if !script.exists() {
        fs::copy(tools.join("ekstazi"), &script)?;
    }
    Ok(script)
}

fn build(tools: &Path) -> Result<PathBuf, Box<dyn std::error::Error>> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("cross");
    let mut cargo = Command::new(tools.join("cross-cargo"));
    cargo.args(["build", "--quiet", "--package", "ekstazi", "--bin", "ekstazi", "--target", TARGET, "--target-dir"]);
    let output = cargo.arg(&folder).current_dir(env!("CARGO_MANIFEST_DIR")).output()?;
    match output.status.success() {
        true => Ok(folder.join(TARGET).join("debug/ekstazi.exe")),
        false => Err(format!("the Windows build failed:\n{}", String::from_utf8_lossy(&output.stderr)).into()),
    }
}
