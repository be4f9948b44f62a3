//! Members of the workspace that are built as a shared library.
//!
//! Their files have no hash in their names, so cargo takes the plain build and ours for one. It would then link a plain
//! library with probed crates, or the reverse.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustc_hash::FxBuildHasher;
use toml::Table;

use crate::Error;
use crate::configuration::tables_in;

/// A count of codegen units from here on is our mark, and no wish of the user's.
const FIRST_MARK: u32 = 1 << 20;

/// The folder beside a library in which its probed build is kept.
pub const KEPT: &str = "ekstazi-probed";

#[derive(Clone, Debug)]
pub struct SharedLibrary {
    pub package: String,
    pub version: String,
    /// Whether it is a `dylib`, whose symbols other programs of the workspace are linked to.
    pub is_for_rust: bool,
}

impl SharedLibrary {
    /// The settings that give the package another profile under this wrapper, so that cargo compiles it again after
    /// each switch. `files` are the manifest and the configuration.
    pub fn marks(&self, wrapper: &Path, files: &[Table]) -> Result<Vec<String>, Error> {
        let refuse = |why: &str| Err(Error::Unsupported(format!("package `{}` {why}", self.package)));
        if self.is_for_rust {
            return refuse("is a `dylib`, and one with probes would break the programs that plain cargo linked to it");
        }
        // Every other profile inherits from one of these two, unless it has settings for the package itself.
        let (mut profiles, mut names) = (BTreeSet::from(["dev", "release"]), BTreeSet::new());
        for (profile, settings) in files.iter().flat_map(|file| tables_in(file, "profile")) {
            for (name, _) in tables_in(settings, "package").filter(|(name, _)| self.may_be(name)) {
                profiles.insert(profile);
                names.insert(name.clone());
            }
        }
        // Cargo refuses a profile that names one package in two ways.
        let name = names.pop_first().unwrap_or(format!("{}@{}", self.package, self.version));
        if !names.is_empty() || name.contains('/') {
            return refuse("is a `cdylib` with a URL or several names in the profiles; use its plain name in all");
        }
        let mark = FIRST_MARK + FxBuildHasher.hash_one(wrapper) as u32 % FIRST_MARK;
        Ok(profiles
            .iter()
            .map(|profile| format!("profile.{profile}.package.\"{name}\".codegen-units={mark}"))
            .collect())
    }

    /// Whether a profile may mean this package by a name, which may hold the start of a version or be a URL.
    fn may_be(&self, name: &str) -> bool {
        match name.split_once(['@', ':']) {
            _ if name.contains('/') => name.contains(&self.package),
            Some((package, version)) => {
                package == self.package && format!("{}.", self.version).starts_with(&format!("{version}."))
            }
            None => name == self.package,
        }
    }
}

/// Whether a count of codegen units comes from [`SharedLibrary::marks`].
pub fn is_mark(count: &str) -> bool {
    count.parse().is_ok_and(|count: u32| count >= FIRST_MARK)
}

/// Keeps a library that has just got probes. A test may start a plain cargo, which replaces it before the doctests.
pub fn keep(library: &Path) -> io::Result<()> {
    let kept = kept(library);
    fs::create_dir_all(kept.parent().unwrap_or(&kept))?;
    _ = fs::remove_file(&kept);
    fs::hard_link(library, &kept).or_else(|_| fs::copy(library, &kept).map(drop))
}

/// Where [`keep`] puts a library.
pub fn kept(library: &Path) -> PathBuf {
    library.with_file_name(KEPT).join(library.file_name().unwrap_or_default())
}

/// Where the compiler wrote a library, whether this is the kept one or not.
pub fn original(library: &Path) -> PathBuf {
    library.iter().filter(|name| *name != KEPT).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marks(manifest: &str) -> Result<Vec<String>, Error> {
        let library = SharedLibrary { package: "app".into(), version: "1.2.0".into(), is_for_rust: false };
        let marks = library.marks(Path::new("wrapper"), &[manifest.parse().unwrap()])?;
        Ok(marks.iter().map(|mark| mark.split(".codegen-units").next().unwrap().to_owned()).collect())
    }

    #[test]
    fn the_package_is_named_as_the_users_profiles_name_it() {
        let other_version = marks("profile.test.package.'app@1.20'.debug = 0").unwrap();
        assert_eq!(other_version, ["dev", "release"].map(|it| format!("profile.{it}.package.\"app@1.2.0\"")));
        let by_name = marks("profile.small.package.app.opt-level = 's'").unwrap();
        assert_eq!(by_name, ["dev", "release", "small"].map(|it| format!("profile.{it}.package.\"app\"")));
        assert!(marks("profile.dev.package.app.debug = 0\nprofile.release.package.'app@1.2'.debug = 0").is_err());
    }
}
