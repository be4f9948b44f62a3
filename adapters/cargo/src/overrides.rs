//! The packages that a profile optimises although the tests are not. A library's own files do not tell.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use toml::Table;

use crate::configuration::tables_in;

/// Stands for all packages.
pub const EVERY_PACKAGE: &str = "*";

/// The names of the packages, by profile.
#[derive(Default, Serialize, Deserialize)]
pub struct OptimisedPackages(BTreeMap<String, BTreeSet<String>>);

impl OptimisedPackages {
    /// Those that may be optimised in the build folder of this name, such as `debug`.
    pub fn in_folder(&self, folder: &str) -> BTreeSet<String> {
        // Any other profile may inherit from any.
        let applies = |profile: &str| folder != "debug" || matches!(profile, "dev" | "test");
        self.0.iter().filter(|(profile, _)| applies(profile)).flat_map(|(_, names)| names.clone()).collect()
    }

    /// `files` are the manifest and the configuration.
    pub fn named_in(files: &[Table]) -> Self {
        let mut found = Self::default();
        for file in files {
            for (profile, settings) in tables_in(file, "profile") {
                for (package, settings) in tables_in(settings, "package") {
                    let name = match settings.get("opt-level") {
                        None => continue,
                        // Only a profile that optimises the rest needs such an exception.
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
