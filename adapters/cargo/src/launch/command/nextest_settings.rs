//! The settings of nextest that limit what can be skipped or recorded, or say where its report goes.

use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::command_line::CommandLine;
use crate::program::toml_file;

/// The experimental features without which nextest refuses scripts.
const SCRIPT_FEATURES: [&str; 2] = ["setup-scripts", "wrapper-scripts"];

/// The project's settings file, and then the file of each tool. They need not exist.
pub fn files(line: &CommandLine, workspace: &Path) -> Vec<PathBuf> {
    let chosen = line.values("--config-file").last().map(|(file, _)| line.folder.join(file));
    // A tool's file is given as `TOOL:PATH`, with an absolute path.
    let tools = line.values("--tool-config-file").filter_map(|(value, _)| Some(value.split_once(':')?.1.into()));
    [chosen.unwrap_or_else(|| workspace.join(".config/nextest.toml"))].into_iter().chain(tools).collect()
}

/// The parsed files.
pub struct NextestSettings(Vec<Table>);

impl NextestSettings {
    /// Fails with the first file that cannot be read as TOML.
    pub fn read(files: &[PathBuf]) -> Result<Self, &Path> {
        files.iter().map(|file| toml_file::read(file).ok_or(file.as_path())).collect::<Result<_, _>>().map(Self)
    }

    /// Whether set-up scripts or wrapper scripts are turned on.
    pub fn has_scripts(&self) -> bool {
        let turns_on = |features: &Value, feature: &str| match features.as_array() {
            Some(list) => list.iter().any(|entry| entry.as_str() == Some(feature)),
            None => features.get(feature).is_some_and(|is_on| is_on.as_bool() != Some(false)),
        };
        let mut features = self.0.iter().filter_map(|file| file.get("experimental"));
        features.any(|features| SCRIPT_FEATURES.iter().any(|feature| turns_on(features, feature)))
    }

    /// The folder that has a folder for each profile, relative to the workspace.
    pub fn store_folder(&self) -> &str {
        self.0.iter().find_map(|file| file.get("store")?.get("dir")?.as_str()).unwrap_or("target/nextest")
    }

    /// The path of each profile's JUnit file, relative to the folder of the profile that is used.
    pub fn junit_paths(&self) -> impl Iterator<Item = &str> {
        let profiles = self.0.iter().filter_map(|file| file.get("profile")?.as_table()).flat_map(Table::values);
        profiles.filter_map(|profile| profile.get("junit")?.get("path")?.as_str())
    }

    /// Whether a profile or an override has a `leak-timeout`, by which nextest can fail a test that exits with 0.
    pub fn has_leak_timeout(&self) -> bool {
        self.0.iter().flat_map(Table::values).any(|value| has_key(value, "leak-timeout"))
    }
}

/// Whether a table at any depth has this key.
fn has_key(value: &Value, key: &str) -> bool {
    match value {
        Value::Table(table) => table.contains_key(key) || table.values().any(|inner| has_key(inner, key)),
        Value::Array(list) => list.iter().any(|inner| has_key(inner, key)),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the text has scripts, and whether it has a leak timeout.
    fn found_in(text: &str) -> Option<(bool, bool)> {
        let folder = tempfile::tempdir().unwrap();
        let files = ["missing.toml", "nextest.toml"].map(|name| folder.path().join(name));
        std::fs::write(&files[1], text).unwrap();
        NextestSettings::read(&files).ok().map(|settings| (settings.has_scripts(), settings.has_leak_timeout()))
    }

    #[test]
    fn a_setting_counts_and_a_comment_does_not() {
        assert_eq!(found_in("# experimental = ['setup-scripts']\n# leak-timeout = '1s'"), Some((false, false)));
        assert_eq!(found_in("\u{feff}experimental = ['setup-scripts']\r\n"), Some((true, false)));
        assert_eq!(found_in("[experimental]\nwrapper-scripts = true"), Some((true, false)));
        assert_eq!(found_in("[experimental]\nwrapper-scripts = false"), Some((false, false)));
        assert_eq!(found_in("[[profile.ci.overrides]]\nleak-timeout = '1s'"), Some((false, true)));
        assert_eq!(found_in("[profile"), None);
    }
}
