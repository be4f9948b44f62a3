//! The versions of Maven and Surefire that the extension works with.
//!
//! A later minor version is accepted, since the extension checks at run time all that it relies on.
//!
//! These versions are not semantic versions: a vendor's `2.22.2.redhat-1` must parse, and `4.0.0-M1` counts as 4.

use crate::Error;

/// The newest Surefire and Failsafe whose parameters are all known.
const NEWEST_KNOWN_PLUGIN: [u32; 3] = [3, 7, 0];

/// Refuses a Maven that is not supported.
pub fn check_maven(version: &str) -> Result<(), Error> {
    check("Maven", version, [3, 8, 0]..[5, 0, 0], "Maven 3.8 or a later 3.x, or Maven 4")
}

/// Refuses a Surefire or Failsafe that is not supported.
pub fn check_plugin(plugin: &str, version: &str) -> Result<(), Error> {
    check(plugin, version, [2, 22, 0]..[4, 0, 0], "2.22 or a 3.x version, named in the POM")
}

/// Whether this Surefire or Failsafe may have parameters that ekstazi does not know.
pub fn is_newer_plugin(version: &str) -> bool {
    numbers(version) > NEWEST_KNOWN_PLUGIN
}

/// The option by which this version of Surefire lets a test framework into the packages of a module.
pub fn package_option(version: &str) -> &'static str {
    let early_milestone =
        version.strip_prefix("3.0.0-M").and_then(|number| number.parse().ok()).is_some_and(|number: u32| number < 6);
    if version.starts_with("2.") || early_milestone { "--add-exports" } else { "--add-opens" }
}

fn check(tool: &str, version: &str, range: std::ops::Range<[u32; 3]>, supported: &'static str) -> Result<(), Error> {
    if range.contains(&numbers(version)) {
        return Ok(());
    }
    Err(Error::Unsupported { tool: tool.to_owned(), version: version.to_owned(), supported })
}

/// The major, minor and patch version. A part that is missing or is no number counts as zero.
fn numbers(version: &str) -> [u32; 3] {
    let mut parts = version.split(['.', '-']);
    std::array::from_fn(|_| parts.next().and_then(|part| part.parse().ok()).unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_minor_version_passes_and_a_later_major_version_does_not() {
        for version in ["2.22.0", "3.0.0-M5", "3.7.0", "3.12.1"] {
            assert!(check_plugin("p", version).is_ok(), "{version}");
        }
        for version in ["2.12.4", "4.0.0-M1", ""] {
            assert!(check_plugin("p", version).is_err(), "{version}");
        }
        let mavens = ["3.6.3", "3.8.1", "3.10.3", "3.11.0", "4.0.0-rc-4", "4.1.0", "5.0.0"];
        assert_eq!(mavens.map(|version| check_maven(version).is_ok()), [false, true, true, true, true, true, false]);
    }

    #[test]
    fn even_a_patch_release_may_bring_a_parameter() {
        assert_eq!(["3.0.0-M5", "3.7.0", "3.7.1", "3.10.0"].map(is_newer_plugin), [false, false, true, true]);
    }
}
