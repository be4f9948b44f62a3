//! The packages that a profile optimises even where the tests are not optimised. A library's own files do not show it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use toml::Table;

use super::toml_file::tables_in;

/// Stands for all packages.
pub const EVERY_PACKAGE: &str = "*";

/// The names of the packages, by profile.
#[derive(Default, Serialize, Deserialize)]
pub struct OptimisedPackages(BTreeMap<String, BTreeSet<String>>);

impl OptimisedPackages {
    /// The packages that may be optimised in the profile folder of this name, such as `debug`.
    pub fn in_folder(&self, folder: &str) -> BTreeSet<String> {
        // Only `dev` and `test` build in `debug`. A profile with another folder may inherit from any profile.
        let applies = |profile: &str| folder != "debug" || matches!(profile, "dev" | "test");
        self.0.iter().filter(|(profile, _)| applies(profile)).flat_map(|(_, names)| names.clone()).collect()
    }

    /// Finds the overrides in `files`, which are the workspace's manifest and cargo's configuration.
    pub fn named_in(files: &[Table]) -> Self {
        let mut found = Self::default();
        for file in files {
            for (profile, settings) in tables_in(file, "profile") {
                for (package, settings) in tables_in(settings, "package") {
                    let name = match settings.get("opt-level") {
                        None => continue,
                        // A profile needs `opt-level = 0` for one package only if it optimises all the others.
                        Some(level) if level.as_integer() == Some(0) => EVERY_PACKAGE,
                        Some(_) if package.contains('/') => EVERY_PACKAGE,
                        Some(_) => package.split(['@', ':']).next().unwrap_or(package),
                    };
                    found.0.entry(profile.clone()).or_default().insert(name.to_owned());
                }
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_counts_in_the_profiles_that_can_inherit_its_level() {
        let files = [
            "[profile.dev.package]\n'fast@1.2.0'.opt-level = 3\nquiet.debug = false",
            "profile.test.package.small.opt-level = 's'\nprofile.release.package.app.opt-level = 0",
        ];
        let found = OptimisedPackages::named_in(&files.map(|text| text.parse().unwrap()));
        assert_eq!(Vec::from_iter(found.in_folder("debug")), ["fast", "small"]);
        assert_eq!(Vec::from_iter(found.in_folder("release")), ["*", "fast", "small"]);
    }
}
