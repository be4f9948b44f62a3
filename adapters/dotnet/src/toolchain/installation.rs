//! The SDKs and runtimes that are installed with one `dotnet` program.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use ekstazi_base::paths_in;
use semver::Version;

use crate::error::Error;

/// The framework that holds the runtime itself.
pub const CORE: &str = "Microsoft.NETCore.App";

/// The oldest major version of the runtime that the hooks support.
pub const OLDEST: u64 = 8;

pub struct Installation {
    pub root: PathBuf,
}

impl Installation {
    pub fn of(program: &Path) -> Result<Self, Error> {
        let found = which::which(program).ok().and_then(|path| dunce::canonicalize(path).ok());
        let found = found.ok_or_else(|| Error::Unsupported("`dotnet` is not on PATH; install the .NET SDK".into()))?;
        // A version manager's shim is not in the SDK's folder, so try DOTNET_ROOT too.
        let mut roots =
            found.parent().map(Path::to_owned).into_iter().chain(env::var_os("DOTNET_ROOT").map(Into::into));
        let root = roots.find(|root| root.join("sdk").is_dir());
        root.map(|root| Self { root }).ok_or_else(|| {
            Error::Unsupported(format!("no .NET SDK is beside {}; set DOTNET_ROOT to its folder", found.display()))
        })
    }

    pub fn command(&self) -> Command {
        Command::new(self.root.join("dotnet").with_extension(env::consts::EXE_EXTENSION))
    }

    pub fn newest_sdk(&self) -> Option<PathBuf> {
        let folder = self.root.join("sdk");
        let newest = versions_in(&folder).pop().filter(|version| version.major >= OLDEST)?;
        Some(folder.join(newest.to_string()))
    }

    pub fn framework(&self, name: &str) -> PathBuf {
        self.root.join("shared").join(name)
    }

    /// The installed runtimes that the hooks support, oldest first.
    pub fn supported_runtimes(&self) -> Vec<Version> {
        let mut versions = versions_in(&self.framework(CORE));
        versions.retain(|version| version.major >= OLDEST);
        versions
    }

    /// The versions of a framework on which a program may run that asks for `wanted`.
    pub fn candidates(&self, name: &str, wanted: &str, has_own_policy: bool) -> Vec<Version> {
        candidates(versions_in(&self.framework(name)), wanted, has_own_policy)
    }
}

/// By default .NET takes the latest released patch of the wanted version. In any other case this does not guess, and
/// returns every version that is new enough. `versions` are sorted.
fn candidates(mut versions: Vec<Version>, wanted: &str, has_own_policy: bool) -> Vec<Version> {
    let Ok(wanted) = Version::parse(wanted) else { return versions };
    versions.retain(|it| (it.major, it.minor, it.patch) >= (wanted.major, wanted.minor, wanted.patch));
    match versions.iter().rfind(|it| (it.major, it.minor) == (wanted.major, wanted.minor)) {
        Some(patch) if !has_own_policy && patch.pre.is_empty() => vec![patch.clone()],
        _ => versions,
    }
}

/// The versions that have a subfolder here, oldest first.
fn versions_in(folder: &Path) -> Vec<Version> {
    let mut versions: Vec<Version> =
        paths_in(folder).filter_map(|path| path.file_name()?.to_str()?.parse().ok()).collect();
    versions.sort();
    versions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_default_policy_gives_one_version() {
        let installed = ["8.0.2", "8.0.15", "10.0.1", "11.0.0-rc.1"].map(|it| Version::parse(it).unwrap());
        assert_eq!(candidates(installed.to_vec(), "8.0.0", false), installed[1..2]);
        assert_eq!(candidates(installed.to_vec(), "9.0.0", false), installed[2..]);
        assert_eq!(candidates(installed.to_vec(), "10.0.0", true), installed[2..]);
        assert_eq!(candidates(installed.to_vec(), "11.0.0", false), installed[3..]);
        assert_eq!(candidates(installed.to_vec(), "no version", false), installed);
    }
}
