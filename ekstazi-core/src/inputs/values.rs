//! Checksums of variables, properties and the parts of a setting.

use std::collections::BTreeMap;

use super::names::Names;
use super::secrets;
use crate::patterns::NamePatterns;
use crate::{Checksum, Hasher};

/// Named values, of which only the checksums are kept.
pub(crate) struct Values(BTreeMap<String, Option<Checksum>>);

impl Values {
    pub fn new(values: &BTreeMap<String, String>, names: &Names, ignored: &NamePatterns) -> Self {
        // Our own variables differ in every run.
        let counted = values.iter().filter(|(name, _)| !name.starts_with("EKSTAZI_") && !ignored.matches(name));
        Self(counted.map(|(name, value)| (name.clone(), checksum(name, value, names))).collect())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn one(&self, name: &str) -> Option<Checksum> {
        self.0.get(name).copied().unwrap_or(Some(Checksum::ABSENT))
    }

    /// All values whose name's letters and digits start with `prefix`, in any case.
    pub fn group(&self, prefix: &str) -> Option<Checksum> {
        let letters = |name: &str| name.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
        let prefix = letters(prefix);
        self.matching(|name| letters(name).starts_with(&prefix))
    }

    pub fn matching(&self, wanted: impl Fn(&str) -> bool) -> Option<Checksum> {
        let mut hasher = Hasher::new("values");
        for (name, checksum) in self.0.iter().filter(|(name, _)| wanted(name)) {
            hasher.part(name).checksum((*checksum)?);
        }
        Some(hasher.finish())
    }
}

pub(crate) fn checksum(name: &str, value: &str, names: &Names) -> Option<Checksum> {
    let value = names.portable(value);
    if secrets::is_secret(name, &value) { secrets::checksum(&value) } else { Some(Checksum::of(value)) }
}
