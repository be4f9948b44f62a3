//! The names that stand for what a compiler numbered.

use std::borrow::Cow;

use ekstazi_base::{Checksum, Hasher};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::numbered_classes::{self, has_digit_after, is_numbered};
use super::structure::ClassFile;
use super::{descriptor, numbered_methods};

/// Stable names for the numbered classes and methods of a set of classes.
///
/// No two things get one name. So a poor choice of name costs precision, and never safety.
#[derive(Default)]
pub struct StableNames {
    classes: FxHashMap<String, String>,
    methods: FxHashMap<String, FxHashMap<String, String>>,
}

impl StableNames {
    /// Names what is numbered in these classes. A class that is defined twice keeps its real names.
    pub fn of<'s, 'a: 's>(classes: impl IntoIterator<Item = &'s ClassFile<'a>>) -> Self {
        Self::among(classes, [].into_iter())
    }

    /// Whether a class has anything that may get a stable name. For any other class, only its own name matters.
    pub fn concern(class: &ClassFile) -> bool {
        is_numbered(class.name()) || class.methods.iter().any(|it| class.name_and_descriptor(it).0.contains('$'))
    }

    /// Like [`StableNames::of`], where some classes that they do not [concern](Self::concern) are given by name.
    pub fn among<'s, 'a: 's>(
        classes: impl IntoIterator<Item = &'s ClassFile<'a>>,
        others: impl Iterator<Item = &'s str>,
    ) -> Self {
        let mut definitions: FxHashMap<&str, Option<&ClassFile>> = FxHashMap::default();
        for class in classes {
            definitions.entry(class.name()).and_modify(|only| *only = None).or_insert(Some(class));
        }
        for name in others {
            definitions.insert(name, None);
        }
        let single: Vec<_> = definitions.values().copied().flatten().collect();
        let classes = numbered_classes::rename(&single, definitions.keys().map(|name| name.replace('/', ".")));
        let mut names = Self { classes, ..Self::default() };
        names.methods = (single.par_iter())
            .filter_map(|class| {
                let renamed = numbered_methods::rename(class, &names).ok().filter(|renamed| !renamed.is_empty())?;
                Some((class.name().to_owned(), renamed))
            })
            .collect();
        names
    }

    /// A checksum of all the stable names. While it stays the same, equal class files have equal digests.
    pub fn checksum(&self) -> Checksum {
        let classes = self.classes.iter().map(|(real, stable)| [real.as_str(), "", stable]);
        let methods = self
            .methods
            .iter()
            .flat_map(|(owner, all)| all.iter().map(move |(real, stable)| [owner.as_str(), real, stable]));
        let mut renamings: Vec<[&str; 3]> = classes.chain(methods).collect();
        renamings.sort_unstable();
        renamings.into_iter().flatten().fold(&mut Hasher::new("names"), Hasher::part).finish()
    }

    /// The stable name of any class, with dots, from its internal name.
    pub fn dotted(&self, class: &str) -> String {
        self.class(class).map_or_else(|| class.replace('/', "."), str::to_owned)
    }

    /// The stable name of a class, where it differs from the real one.
    pub(crate) fn class(&self, name: &str) -> Option<&str> {
        if self.classes.is_empty() || !is_numbered(name) { None } else { self.classes.get(name).map(String::as_str) }
    }

    /// The stable name of a method, where it differs from the real one.
    pub(super) fn method(&self, owner: &str, name: &str) -> Option<&str> {
        if !name.as_bytes().last()?.is_ascii_digit() {
            return None;
        }
        self.methods.get(owner)?.get(name).map(String::as_str)
    }

    /// A descriptor or a signature with stable names for the classes in it.
    pub(super) fn signature<'s>(&self, signature: &'s str) -> Cow<'s, str> {
        // A local class of a generic class is spelt `Outer<T>.1Local`.
        if self.classes.is_empty() || !has_digit_after(signature, [b'$', b'.']) {
            return signature.into();
        }
        let (mut stable, mut copied) = (String::new(), 0);
        descriptor::visit_signature(signature, |name, place| {
            if let Some(name) = self.class(name) {
                stable.extend([&signature[copied..place.start], name]);
                copied = place.end;
            }
        });
        if copied == 0 { signature.into() } else { (stable + &signature[copied..]).into() }
    }
}
