//! Checksums of variables, properties and global inputs.

use std::collections::BTreeMap;

use ekstazi_base::os::VARIABLES_IGNORE_CASE;
use ekstazi_base::{Checksum, Hasher};
use serde::{Deserialize, Serialize};

use super::names::Names;
use crate::config::NamePatterns;
use crate::model::VariableGroup;
use crate::secrets;

/// Named values, of which only the checksums are kept.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Values(BTreeMap<String, Option<Checksum>>);

impl Values {
    pub fn new(values: &BTreeMap<String, String>, names: &Names, ignored: &NamePatterns) -> Self {
        // `EKSTAZI_` variables differ in every run, or contain credentials. A build may repeat them as `env.`
        // properties.
        let is_ours = |name: &str| name.strip_prefix("env.").unwrap_or(name).starts_with("EKSTAZI_");
        // `cmd` keeps each drive's current folder and its last exit status in variables such as `=C:`.
        let is_of_shell = |name: &str| name.strip_prefix("env.").unwrap_or(name).starts_with('=');
        let counted =
            values.iter().filter(|(name, _)| !is_ours(name) && !is_of_shell(name) && !ignored.matches_variable(name));
        Self(counted.map(|(name, value)| (name.clone(), checksum(name, value, names))).collect())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn one(&self, name: &str) -> Option<Checksum> {
        // Java's map of the variables minds the case even there, so the spelling counts too.
        let is_same = |other: &str| other.to_uppercase() == name.to_uppercase();
        if VARIABLES_IGNORE_CASE && self.names().any(is_same) {
            return self.matching(is_same);
        }
        self.0.get(name).copied().unwrap_or(Some(Checksum::ABSENT))
    }

    /// The checksum of all values in the [`VariableGroup`] of this name.
    pub fn group(&self, group: &str) -> Option<Checksum> {
        let group = VariableGroup::parse(group);
        self.matching(|name| group.contains(name))
    }

    /// The names that are set, in the [`VariableGroup`] of this name.
    pub fn members(&self, group: &str) -> impl Iterator<Item = &str> {
        let group = VariableGroup::parse(group);
        self.names().filter(move |name| group.contains(name))
    }

    pub fn matching(&self, wanted: impl Fn(&str) -> bool) -> Option<Checksum> {
        let (mut hasher, mut has_secret) = (Hasher::new("values"), false);
        for (name, checksum) in self.0.iter().filter(|(name, _)| wanted(name)) {
            let checksum = (*checksum)?;
            has_secret |= secrets::key_of(&checksum).is_some();
            hasher.part(name).checksum(checksum);
        }
        // A group with a secret gets a keyed checksum too, so that a change of secret key can be recognised.
        if has_secret { secrets::keyed(hasher.finish()) } else { Some(hasher.finish()) }
    }
}

pub(crate) fn checksum(name: &str, value: &str, names: &Names) -> Option<Checksum> {
    secrets::checksum(name, &names.portable(value))
}
