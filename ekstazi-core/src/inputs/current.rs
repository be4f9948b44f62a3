//! Joins the inputs and an ecosystem's code into the one view that records are compared with.

use ekstazi_base::Checksum;

use super::Inputs;
use crate::model::{CurrentChecksums, Key, Kind};

impl Inputs {
    /// The current checksums of all keys. `code` answers for the kinds that belong to an ecosystem.
    pub(crate) fn with_code<'a>(&'a self, code: &'a dyn CurrentChecksums) -> impl CurrentChecksums + 'a {
        WithCode { inputs: self, code }
    }
}

struct WithCode<'a> {
    inputs: &'a Inputs,
    code: &'a dyn CurrentChecksums,
}

impl CurrentChecksums for WithCode<'_> {
    fn checksum(&self, key: &Key) -> Option<Checksum> {
        self.inputs.checksum(key, self.code)
    }

    fn members(&self, group: &Key) -> Vec<Key> {
        let (values, kind) = match group.kind {
            Kind::Variables => (&self.inputs.variables, Kind::Variable),
            Kind::Properties => (&self.inputs.properties, Kind::Property),
            _ => return Vec::new(),
        };
        let named = self.inputs.named_by(group).unwrap_or_default();
        values.members(&group.name).map(String::from).chain(named).map(|name| Key::new(kind, name)).collect()
    }

    fn matches(&self, key: &Key, recorded: Checksum) -> bool {
        (|key: &Key| self.checksum(key)).matches(key, recorded)
            || self.inputs.unkeyed.matches(key, recorded)
            || self.inputs.is_for_known_test(key)
    }
}
