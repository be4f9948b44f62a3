//! Recognises helper classes, which cannot contain a test. Gradle hands its runner every class of the test folders.

use ekstazi_formats::classfile::{Class, access};

use crate::program::ClassId;
use crate::program::numbering::Numbering;

/// No test framework has its annotations or its base classes in these packages.
const LANGUAGE_PACKAGES: [&str; 6] =
    ["java/", "kotlin/", "groovy/lang/", "groovy/transform/", "org/jetbrains/annotations/", "lombok/"];

/// Which of the listed classes count as helpers, and so are not units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Helpers {
    /// Any class may contain a test.
    None,
    /// Abstract classes, and those with no annotation, no library's supertype and no `suite` method.
    Unmarked,
    /// The same, and also inner classes, which run as a part of their enclosing class.
    UnmarkedOrInner,
}

impl Helpers {
    /// Whether the class with this binary name is a helper.
    pub(crate) fn includes(self, numbering: &Numbering, name: &str) -> bool {
        let Some(class) = numbering.find_binary(name).filter(|_| self != Self::None) else { return false };
        let Some(facts) = numbering.facts(class) else { return false };
        facts.access & access::ABSTRACT != 0
            || self == Self::UnmarkedOrInner && is_inner(facts)
            || !numbering.family(class).into_iter().any(|relative| is_marked(numbering, relative))
    }
}

fn is_marked(numbering: &Numbering, class: ClassId) -> bool {
    let Some(facts) = numbering.facts(class) else { return true };
    let is_foreign = |name: &str| !LANGUAGE_PACKAGES.iter().any(|package| name.starts_with(package));
    let on_fields = facts.fields.iter().flat_map(|field| &field.annotations);
    let on_methods = facts.methods.iter().flat_map(|method| &method.annotations);
    let mut supertypes = facts.superclass.iter().chain(&facts.interfaces);
    facts.annotations.iter().chain(on_fields).chain(on_methods).any(|annotation| is_foreign(&annotation.type_name))
        || supertypes.any(|name| is_foreign(name) && numbering.program.find(name).is_none())
        || facts.methods.iter().any(|method| &*method.name == "suite")
}

/// Every constructor of an inner class takes the enclosing instance as its first parameter.
fn is_inner(facts: &Class) -> bool {
    facts.name.rsplit_once('$').is_some_and(|(outer, _)| {
        let start = format!("(L{outer};");
        let mut constructors = facts.methods.iter().filter(|method| &*method.name == "<init>");
        constructors.all(|constructor| constructor.descriptor.starts_with(&start))
    })
}
