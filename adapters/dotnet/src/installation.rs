//! The SDKs and runtimes that are installed with one `dotnet` program.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use ekstazi_base::paths_in;

use crate::Error;

/// The framework that holds the runtime itself.
pub const CORE: &str = "Microsoft.NETCore.App";

/// The hooks know the runtime from this version on.
pub const OLDEST: u32 = 8;

pub struct Installation {
    pub root: PathBuf,
}

impl Installation {
    pub fn of(program: &Path) -> Result<Self, Error> {
        let path = env::var_os("PATH").unwrap_or_default();
        let name = program.with_extension(env::consts::EXE_EXTENSION);
        let places: Vec<PathBuf> = if name.components().count() > 1 {
            vec![name]
        } else {
            env::split_paths(&path).map(|it| it.join(&name)).collect()
        };
        let found = places.into_iter().find_map(|place| dunce::canonicalize(place).ok());
        let found = found.ok_or_else(|| Error::Unsupported("`dotnet` is not on PATH; install the .NET SDK".into()))?;
        // A version manager's shim stands apart from what it starts.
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
        Some(folder.join(versions_in(&folder).pop().filter(|version| numbers(version)[0] >= OLDEST)?))
    }

    pub fn framework(&self, name: &str) -> PathBuf {
        self.root.join("shared").join(name)
    }

    /// Oldest first.
    pub fn covered_runtimes(&self) -> Vec<String> {
        let mut versions = versions_in(&self.framework(CORE));
        versions.retain(|version| numbers(version)[0] >= OLDEST);
        versions
    }

    /// The versions of a framework on which a program may run that asks for `wanted`.
    pub fn candidates(&self, name: &str, wanted: &str, has_own_policy: bool) -> Vec<String> {
        candidates(versions_in(&self.framework(name)), wanted, has_own_policy)
    }
}

/// The usual policy takes the latest released patch. For any other case the host's choice is not guessed.
fn candidates(mut versions: Vec<String>, wanted: &str, has_own_policy: bool) -> Vec<String> {
    let wanted = numbers(wanted);
    versions.retain(|version| numbers(version) >= wanted);
    match versions.iter().rfind(|version| numbers(version)[..2] == wanted[..2]) {
        Some(patch) if !has_own_policy && !patch.contains('-') => vec![patch.clone()],
        _ => versions,
    }
}

pub fn numbers(version: &str) -> [u32; 3] {
    let mut parts = version.split(['.', '-']).map(|part| part.parse().unwrap_or(0));
    std::array::from_fn(|_| parts.next().unwrap_or(0))
}

fn versions_in(folder: &Path) -> Vec<String> {
    let mut versions: Vec<String> =
        paths_in(folder).filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect();
    versions.sort_by_key(|version| (numbers(version), !version.contains('-'), version.clone()));
    versions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_usual_policy_gives_one_version() {
        let of =
            |wanted, own| candidates(["8.0.2", "8.0.15", "10.0.1", "11.0.0-rc.1"].map(Into::into).into(), wanted, own);
        assert_eq!(of("8.0.0", false), ["8.0.15"]);
        assert_eq!(of("9.0.0", false), ["10.0.1", "11.0.0-rc.1"]);
        assert_eq!(of("10.0.0", true), ["10.0.1", "11.0.0-rc.1"]);
    }
}
