//! What types derive from, across the project and the libraries that it refers to.

use ekstazi_formats::assembly::{Name, Type};
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Hierarchy<'a>(FxHashMap<&'a str, Vec<&'a Type>>);

impl<'a> Hierarchy<'a> {
    pub fn of(types: impl Iterator<Item = &'a Type>) -> Self {
        let mut hierarchy = Self(FxHashMap::default());
        for type_ in types {
            hierarchy.0.entry(&type_.name).or_default().push(type_);
        }
        hierarchy
    }

    /// These types and all their supertypes.
    pub fn with_supertypes(&self, names: impl IntoIterator<Item = &'a Name>) -> FxHashSet<&'a str> {
        let (mut found, mut waiting) = (FxHashSet::default(), Vec::from_iter(names));
        while let Some(name) = waiting.pop() {
            if found.insert(&**name) {
                waiting.extend(self.definitions(name).flat_map(|type_| type_.base.iter().chain(&type_.interfaces)));
            }
        }
        found
    }

    /// A type and those of its supertypes whose definitions were read.
    pub fn family(&self, type_: &'a Type) -> Vec<&'a Type> {
        let supertypes = self.with_supertypes(type_.base.iter().chain(&type_.interfaces));
        supertypes.iter().flat_map(|name| self.definitions(name)).chain([type_]).collect()
    }

    /// The attributes on a type, on its supertypes and on their methods, with the attributes' own supertypes.
    pub fn attributes_of(&self, type_: &'a Type) -> FxHashSet<&'a str> {
        let types = self.family(type_).into_iter();
        self.with_supertypes(
            types.flat_map(|type_| type_.methods.iter().flat_map(|method| &method.attributes).chain(&type_.attributes)),
        )
    }

    pub fn defines(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    fn definitions(&self, name: &str) -> impl Iterator<Item = &'a Type> + use<'a, '_> {
        self.0.get(name).into_iter().flatten().copied()
    }
}
