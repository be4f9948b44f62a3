//! Compares a record with the ground truth: what its unit uses when it runs alone in a fresh process.

use std::collections::BTreeSet;

use crate::model::{Key, Kind, VariableGroup};

/// The keys of one record.
pub struct Held<'a> {
    keys: BTreeSet<&'a Key>,
    /// The groups of variables and of properties, each with the kind of its members.
    groups: Vec<(Kind, &'a str, VariableGroup)>,
}

impl<'a> Held<'a> {
    /// Leaves out the keys that every record of the unit has, whatever it used.
    pub fn new(keys: impl IntoIterator<Item = &'a Key>) -> Self {
        let is_used = |key: &&Key| !matches!(key.kind, Kind::GlobalInput | Kind::Declared | Kind::Filter);
        let keys: BTreeSet<&Key> = keys.into_iter().filter(is_used).collect();
        let group = |key: &&'a Key| Some((key.kind.of_members()?, key.name.as_str(), VariableGroup::parse(&key.name)));
        Self { groups: keys.iter().filter_map(group).collect(), keys }
    }

    /// The keys, in order.
    pub fn keys(&self) -> impl Iterator<Item = &'a Key> {
        self.keys.iter().copied()
    }

    /// The keys that can change while all of the other record's stay as they are.
    pub fn beyond(&self, other: &Held) -> Vec<&'a Key> {
        self.keys().filter(|key| !other.covers(key)).collect()
    }

    /// Whether a change of what this key names changes one of the record's keys.
    fn covers(&self, key: &Key) -> bool {
        let has = |kind: Kind, name: &str| self.keys.contains(&Key::new(kind, name));
        let owner = key.name.split('#').next().unwrap_or_default();
        let is_in_code = || {
            has(Kind::TypeBytes, "")
                || has(Kind::TypeBytes, &key.name)
                || has(Kind::TypeBytes, owner)
                || (key.kind != Kind::TypeBytes && (has(Kind::Module, "") || has(Kind::Type, owner)))
        };
        let is_answered = || match key.kind {
            Kind::Shape => self.has_name_with_start(Kind::Members, &format!("{owner}#")) || has(Kind::Members, owner),
            Kind::Members => has(Kind::Members, owner),
            _ => false,
        };
        self.keys.contains(key)
            || wider_kinds(key.kind).iter().any(|&kind| has(kind, &key.name))
            || (key.kind.is_code() && (is_in_code() || is_answered()))
            || (matches!(key.kind, Kind::Library | Kind::LibraryEntry) && has(Kind::Library, ""))
            || self.groups.iter().any(|(members, name, group)| match key.kind.of_members() {
                None => *members == key.kind && group.contains(&key.name),
                // A set of clues differs with the classes that were loaded. Its members are compared one by one.
                Some(kind) => {
                    *members == kind
                        && (name.is_empty() || [*name, &key.name].into_iter().all(VariableGroup::is_nameable))
                }
            })
    }

    fn has_name_with_start(&self, kind: Kind, start: &str) -> bool {
        let first = Key::new(kind, start);
        self.keys.range::<&Key, _>(&first..).next().is_some_and(|key| key.kind == kind && key.name.starts_with(start))
    }
}

/// The kinds whose key of the same name changes whenever one of this kind does.
fn wider_kinds(kind: Kind) -> &'static [Kind] {
    use Kind::{Artifact, File, Leftover, Listing, ParsedFile, ParsedResource, Presence, Resource, Size};
    match kind {
        Presence => &[File, Size, Listing, ParsedFile, Artifact, Leftover],
        Size | ParsedFile | Artifact => &[File, Leftover],
        // A test that finds the file which it made last time reads it like any other.
        File => &[Leftover],
        Leftover => &[File],
        ParsedResource => &[Resource],
        Kind::ResourcePresence => &[Resource, ParsedResource],
        _ => &[],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wider_key_covers_a_narrower_one_and_not_the_reverse() {
        for (wide, narrow) in [
            ((Kind::Type, "app.Tax"), (Kind::Code, "app.Tax#on(int)")),
            ((Kind::TypeBytes, "app::tax"), (Kind::Code, "app::tax")),
            ((Kind::Module, ""), (Kind::Shape, "app.Tax")),
            ((Kind::Members, "app.Tax#constructors"), (Kind::Shape, "app.Tax")),
            ((Kind::File, "rate.txt"), (Kind::Presence, "rate.txt")),
            ((Kind::Library, ""), (Kind::Library, "jackson")),
            ((Kind::Variables, "shop"), (Kind::Variable, "SHOP_SIZE")),
            ((Kind::Variables, ""), (Kind::Variables, "shop")),
        ] {
            let [wide, narrow] = [wide, narrow].map(|(kind, name)| Key::new(kind, name));
            let (with_wide, with_narrow) = (Held::new([&wide]), Held::new([&narrow]));
            assert!(with_narrow.beyond(&with_wide).is_empty(), "{narrow}");
            assert_eq!(with_wide.beyond(&with_narrow), [&wide]);
        }
    }

    #[test]
    fn a_key_covers_nothing_of_another_name_or_sort() {
        let held = [Key::new(Kind::Type, "app.Tax"), Key::new(Kind::Properties, "")];
        let used = [Key::new(Kind::Code, "app.TaxTable#on(int)"), Key::new(Kind::Variable, "HOME")];
        assert_eq!(Held::new(&used).beyond(&Held::new(&held)).len(), 2);
    }
}
