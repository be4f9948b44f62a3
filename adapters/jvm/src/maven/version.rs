//! The versions of Maven and Surefire on which the extension is proven.

use crate::Error;

/// Refuses a Maven that is not supported.
pub fn check_maven(version: &str) -> Result<(), Error> {
    check("Maven", version, (3, 8)..=(3, 9), "Maven 3.8 or 3.9")
}

/// Refuses a Surefire or Failsafe that is not supported.
pub fn check_plugin(plugin: &str, version: &str) -> Result<(), Error> {
    check(plugin, version, (2, 22)..=(3, 6), "a version from 2.22 to 3.6")
}

/// The option by which this version of Surefire lets a test framework into the packages of a module.
pub fn package_option(version: &str) -> &'static str {
    let early_milestone =
        version.strip_prefix("3.0.0-M").and_then(|number| number.parse().ok()).is_some_and(|number: u32| number < 6);
    if version.starts_with("2.") || early_milestone { "--add-exports" } else { "--add-opens" }
}

fn check(
    tool: &str,
    version: &str,
    range: std::ops::RangeInclusive<(u32, u32)>,
    supported: &'static str,
) -> Result<(), Error> {
    let mut numbers = version.split(['.', '-']).map(str::parse);
    match (numbers.next(), numbers.next()) {
        (Some(Ok(major)), Some(Ok(minor))) if range.contains(&(major, minor)) => Ok(()),
        _ => Err(Error::Unsupported { tool: tool.to_owned(), version: version.to_owned(), supported }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_proven_versions_pass() {
        let plugins =
            ["2.12.4", "2.22.0", "3.0.0-M5", "3.6.1", "3.7.0", ""].map(|version| check_plugin("p", version).is_ok());
        assert_eq!(plugins, [false, true, true, true, false, false]);
        assert_eq!(["3.6.3", "3.9.16", "4.0.0-rc-4"].map(|version| check_maven(version).is_ok()), [false, true, false]);
    }
}
