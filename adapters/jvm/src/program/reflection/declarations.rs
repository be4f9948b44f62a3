//! What a class's summary keeps for reflection, and which of its methods are plain helpers.

use ekstazi_formats::classfile::{ClassFile, Declarations, Malformed, access, parameters_of};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::names::Names;

/// The names that the JDK and the known frameworks look for without being told.
const CONVENTIONS: [&str; 24] = [
    "readObject",
    "readObjectNoData",
    "readResolve",
    "writeObject",
    "writeReplace",
    "finalize",
    "main",
    "suite",
    "close",
    "shutdown",
    "valueOf",
    "fromString",
    "of",
    "from",
    "build",
    "builder",
    "beforeMarshal",
    "afterMarshal",
    "beforeUnmarshal",
    "afterUnmarshal",
    "postConstruct",
    "preDestroy",
    "setUp",
    "tearDown",
];
const GETTERS: [&str; 3] = ["get", "is", "has"];
const SETTERS: [&str; 2] = ["set", "with"];
/// JUnit 3 fails a class whose test method is private.
const TEST: &str = "test";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::program) struct Reflected {
    /// In the order of the file.
    pub(super) roles: Vec<Role>,
    /// The classes outside `java.` that the JVM loads to list the methods.
    pub(super) method_types: Vec<String>,
    /// What the class's strings name. That includes its annotated methods, since `@MethodSource` takes a namesake.
    pub(super) names: Names,
    pub(super) is_kotlin: bool,
}

/// What a method is to code that reflects on its class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Role {
    Constructor,
    Public,
    /// Any other method that a framework may pick from a list.
    Usable,
    /// A private method for which a framework has no use, unless a string names it.
    Helper,
    /// A private method that the compiler wrote, such as a lambda's body.
    Synthetic,
    /// The static initialiser, which reflection does not show.
    Hidden,
}

impl Reflected {
    pub fn of(class: &ClassFile, declarations: &Declarations) -> Result<Self, Malformed> {
        let outline = class.outline()?;
        let mut names = Names::default();
        for text in &outline.strings {
            names.add(text.as_bytes());
        }
        // The names under which a framework may find a helper by mistake: those of fields and of other methods.
        let mut is_taken: FxHashMap<&str, bool> = outline.fields.iter().map(|&field| (field, true)).collect();
        for (&(name, _, flags), &is_annotated) in declarations.methods.iter().zip(&outline.annotated) {
            *is_taken.entry(name).or_default() |= flags & access::PRIVATE == 0;
            if is_annotated {
                names.add(name.as_bytes());
            }
        }
        let own_type = format!(")L{};", class.name());
        let role = |(&(name, descriptor, flags), &is_annotated): (&(&str, &str, u16), &bool)| {
            let is_factory = flags & access::STATIC != 0 && descriptor.ends_with(&own_type);
            match name {
                "<init>" => Role::Constructor,
                "<clinit>" => Role::Hidden,
                _ if flags & access::PUBLIC != 0 => Role::Public,
                _ if flags & access::PRIVATE == 0 || is_annotated => Role::Usable,
                _ if flags & access::SYNTHETIC != 0 => Role::Synthetic,
                _ if is_factory || is_taken[name] || follows_convention(name, descriptor) => Role::Usable,
                _ => Role::Helper,
            }
        };
        let method_types = outline.method_types.iter().filter(|name| !name.starts_with("java/"));
        Ok(Self {
            roles: declarations.methods.iter().zip(&outline.annotated).map(role).collect(),
            method_types: method_types.map(|&name| name.to_owned()).collect(),
            names,
            is_kotlin: outline.is_kotlin,
        })
    }
}

fn follows_convention(name: &str, descriptor: &str) -> bool {
    let starts_with_any = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    CONVENTIONS.contains(&name)
        || match parameters_of(descriptor).len() {
            0 => starts_with_any(&GETTERS) || name.starts_with(TEST),
            1 => starts_with_any(&SETTERS),
            _ => false,
        }
}
