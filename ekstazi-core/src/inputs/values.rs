//! Checksums of variables, properties and the parts of a setting.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::names::Names;
use super::secrets;
use crate::internal::{Checksum, Hasher};
use crate::patterns::NamePatterns;

/// Named values, of which only the checksums are kept.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Values(BTreeMap<String, Option<Checksum>>);

impl Values {
    pub fn new(values: &BTreeMap<String, String>, names: &Names, ignored: &NamePatterns) -> Self {
        // Our own variables differ in every run, or hold credentials. A build may repeat them as `env.` properties.
        let is_ours = |name: &str| name.strip_prefix("env.").unwrap_or(name).starts_with("EKSTAZI_");
        let counted = values.iter().filter(|(name, _)| !is_ours(name) && !ignored.matches(name));
        Self(counted.map(|(name, value)| (name.clone(), checksum(name, value, names))).collect())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn one(&self, name: &str) -> Option<Checksum> {
        self.0.get(name).copied().unwrap_or(Some(Checksum::ABSENT))
    }

    /// All values whose name's letters and digits start with those of `group`, in any case, or after a `*` end with them.
    /// A `|` stands between alternatives.
    pub fn group(&self, group: &str) -> Option<Checksum> {
        let letters = |name: &str| name.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
        let parts: Vec<(String, bool)> = group.split('|').map(|part| (letters(part), part.starts_with('*'))).collect();
        self.matching(|name| {
            let name = letters(name);
            parts.iter().any(|(part, at_end)| if *at_end { name.ends_with(part) } else { name.starts_with(part) })
        })
    }

    pub fn matching(&self, wanted: impl Fn(&str) -> bool) -> Option<Checksum> {
        let (mut hasher, mut has_secret) = (Hasher::new("values"), false);
        for (name, checksum) in self.0.iter().filter(|(name, _)| wanted(name)) {
            let checksum = (*checksum)?;
            has_secret |= secrets::key_of(&checksum).is_some();
            hasher.part(name).checksum(checksum);
        }
        // The checksum of a group shows its key as that of a single value does.
        if has_secret { secrets::keyed(hasher.finish()) } else { Some(hasher.finish()) }
    }
}

pub(crate) fn checksum(name: &str, value: &str, names: &Names) -> Option<Checksum> {
    secrets::checksum(name, &names.portable(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_is_named_by_its_start_or_by_its_end() {
        let with = |name: &str| Values(BTreeMap::from([(name.to_owned(), Some(Checksum::of("1")))]));
        let is_in = |name, group| with(name).group(group) != Values(BTreeMap::new()).group(group);
        assert!(is_in("SHOP_SIZE", "shop") && is_in("DB_SERVICE_HOST", "*_SERVICE_HOST") && is_in("ANY", ""));
        assert!(is_in("jakarta.x", "hibernate|jakarta") && !is_in("git.dirty", "hibernate|jakarta"));
        assert!(!is_in("MY_SHOP", "shop") && !is_in("SERVICE_HOST_2", "*_SERVICE_HOST"));
    }
}
