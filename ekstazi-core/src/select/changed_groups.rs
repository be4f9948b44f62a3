//! Tells which members of a group of variables changed, so that a reason names those and not the group.

use ekstazi_base::Checksum;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{CurrentChecksums, Key, VariableGroup};

/// The recorded groups that no longer match.
pub(super) struct ChangedGroups<'a>(FxHashMap<&'a Key, Group>);

struct Group {
    rule: VariableGroup,
    /// The members that are set now.
    members: Vec<Key>,
}

impl<'a> ChangedGroups<'a> {
    pub fn new(changed: impl Iterator<Item = &'a Key>, current: &dyn CurrentChecksums) -> Self {
        let groups = changed.filter(|key| key.kind.of_members().is_some());
        let describe = |key: &Key| Group { rule: VariableGroup::parse(&key.name), members: current.members(key) };
        Self(groups.map(|key| (key, describe(key))).collect())
    }

    /// Replaces each group among a record's changed keys by its new members. A member that changed or is gone has a key
    /// of its own already. A group stays if the record does not list its members, as those of 0.1.0 do not.
    pub fn name_members<'k, Recorded: Iterator<Item = &'k (Key, Checksum)>>(
        &'k self,
        changed: &mut Vec<&'k Key>,
        recorded: impl Fn() -> Recorded,
    ) {
        for (group_key, group) in self.0.iter().filter(|(key, _)| changed.contains(key)).collect::<Vec<_>>() {
            let is_by_rule =
                |key: &Key| Some(key.kind) == group_key.kind.of_members() && group.rule.contains(&key.name);
            let is_member = |key: &Key| is_by_rule(key) || group.members.contains(key);
            let known: FxHashSet<&Key> = recorded().map(|(key, _)| key).filter(|key| is_member(key)).collect();
            let was_empty = recorded().any(|(key, sum)| key == *group_key && *sum == VariableGroup::empty());
            if was_empty || !known.is_empty() {
                changed.extend(group.members.iter().filter(|member| !known.contains(member)));
                if changed.iter().any(|key| is_member(key)) {
                    changed.retain(|key| key != group_key);
                }
            }
        }
    }
}
