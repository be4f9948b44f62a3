//! Members of the workspace that are built as a shared library.
//!
//! Their file names have no hash, so cargo cannot tell the plain build from the one with probes. It would link a plain
//! library with probed crates, or the reverse.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustc_hash::FxBuildHasher;
use semver::{Version, VersionReq};
use toml::Table;

use crate::Error;
use crate::program::toml_file::tables_in;

/// A `codegen-units` value from here on is ekstazi's marker. No user asks for so many.
const FIRST_MARKER: u32 = 1 << 20;

/// The folder beside a library in which its probed build is kept.
pub const KEPT: &str = "ekstazi-probed";

#[derive(Clone, Debug)]
pub struct SharedLibrary {
    pub package: String,
    pub version: Version,
    /// Whether it is a `dylib`, whose symbols other programs of the workspace are linked to.
    pub is_for_rust: bool,
}

impl SharedLibrary {
    /// The `--config` values that give the package a marker as its `codegen-units`. Its profile then differs from the
    /// plain build's, so cargo compiles it again after each switch. `files` are the manifest and cargo's configuration.
    pub fn markers(&self, wrapper: &Path, files: &[Table]) -> Result<Vec<String>, Error> {
        let refuse = |why: &str| Err(Error::Unsupported(format!("package `{}` {why}", self.package)));
        if self.is_for_rust {
            return refuse("is a `dylib`; probes in it would break the programs that plain cargo linked to it");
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
            return refuse(
                "is a `cdylib` that the profiles name by URL or in several ways; use its plain name in each",
            );
        }
        let marker = FIRST_MARKER + FxBuildHasher.hash_one(wrapper) as u32 % FIRST_MARKER;
        Ok(profiles
            .iter()
            .map(|profile| format!("profile.{profile}.package.\"{name}\".codegen-units={marker}"))
            .collect())
    }

    /// Whether a name in a profile may mean this package. The name may have a partial version, or be a URL.
    fn may_be(&self, name: &str) -> bool {
        match name.split_once(['@', ':']) {
            _ if name.contains('/') => name.contains(&self.package),
            Some((package, version)) => {
                package == self.package
                    && VersionReq::parse(&format!("={version}")).is_ok_and(|it| it.matches(&self.version))
            }
            None => name == self.package,
        }
    }
}

/// Whether a count of codegen units comes from [`SharedLibrary::markers`].
pub fn is_marker(count: &str) -> bool {
    count.parse().is_ok_and(|count: u32| count >= FIRST_MARKER)
}

/// Keeps a copy of a library that has just got probes. A test may start a plain cargo, which would replace the library
/// before the doctests need it.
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

/// The path at which the compiler wrote a library, given that path or the kept copy's.
pub fn original(library: &Path) -> PathBuf {
    library.iter().filter(|name| *name != KEPT).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn markers(manifest: &str) -> Result<Vec<String>, Error> {
        let library = SharedLibrary { package: "app".into(), version: Version::new(1, 2, 0), is_for_rust: false };
        let markers = library.markers(Path::new("wrapper"), &[manifest.parse().unwrap()])?;
        Ok(markers.iter().map(|marker| marker.split(".codegen-units").next().unwrap().to_owned()).collect())
    }

    #[test]
    fn the_package_is_named_as_the_users_profiles_name_it() {
        let other_version = markers("profile.test.package.'app@1.20'.debug = 0").unwrap();
        assert_eq!(other_version, ["dev", "release"].map(|it| format!("profile.{it}.package.\"app@1.2.0\"")));
        let by_name = markers("profile.small.package.app.opt-level = 's'").unwrap();
        assert_eq!(by_name, ["dev", "release", "small"].map(|it| format!("profile.{it}.package.\"app\"")));
        assert!(markers("profile.dev.package.app.debug = 0\nprofile.release.package.'app@1.2'.debug = 0").is_err());
    }
}
