//! The names of the things that a test can depend on.

use std::fmt;

use ekstazi_base::Checksum;
use serde::de::value::{Error as ValueError, StrDeserializer};
use serde::{Deserialize, Serialize};

use crate::model::{VariableGroup, unit_name};

/// Stands between a process or a server and the unit whose key it is. Records store this text.
const FOR_UNIT: &str = " for the test ";

/// A thing that a test can depend on. Its name is logical: the same in every checkout.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    /// What sort of thing it is.
    pub kind: Kind,
    /// Which one of that sort.
    pub name: String,
}

impl Key {
    /// Makes a key.
    pub fn new(kind: Kind, name: impl Into<String>) -> Self {
        Self { kind, name: name.into() }
    }

    /// This process or server, as one unit uses it.
    pub(crate) fn for_unit(&self, unit: &str) -> Self {
        Self::new(self.kind, format!("{}{FOR_UNIT}{unit}", self.name))
    }

    /// The name of a process or a server, and the unit if the key is only that unit's.
    pub fn without_unit(&self) -> (&str, Option<&str>) {
        self.name.split_once(FOR_UNIT).map_or((&self.name, None), |(name, unit)| (name, Some(unit)))
    }
}

/// The sorts of dependency. The store holds their positions, so a new one goes at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// Something on which every test of a scope depends, such as the runtime or a flag.
    #[serde(rename = "setting")]
    GlobalInput,
    /// The body of a method, named `Type#method`, or of a function.
    Code,
    /// A type's header, fields and overrides, or the type's absence.
    Shape,
    /// A type's shape and the declarations of all its members. `Type#question` stands for some of them.
    Members,
    /// All of a type but its debug information.
    Type,
    /// All of a type or of a function, line numbers included.
    TypeBytes,
    /// All the project's code and resources that a scope can reach.
    Module,
    /// A file's content, or its absence.
    File,
    /// Whether a path is a file, a folder or absent.
    Presence,
    /// A path's presence and its size.
    Size,
    /// The names in a folder.
    Listing,
    /// A file that a test creates if it is missing. It matches if it is absent, or as the test left it.
    Leftover,
    /// The content of a resource that is found by name.
    Resource,
    /// Whether there is such a resource.
    ResourcePresence,
    /// The names in a folder of resources.
    ResourceListing,
    /// A value that each build rewrites, such as a timestamp. It is named `resource#entry`.
    Stamp,
    /// An environment variable, or its absence.
    Variable,
    /// A group of environment variables. [`VariableGroup`] gives the syntax of the name.
    Variables,
    /// A property of the runtime, or its absence.
    Property,
    /// The properties of a group, named as for [`Kind::Variables`].
    Properties,
    /// The inputs that the settings declare for the unit of this name.
    Declared,
    /// A thing that cannot be traced, named `process:PROGRAM` or `server:ADDRESS`.
    Outside,
    /// The names and shapes of all types in the assembly of this name.
    Types,
    /// The user's filter, under which only a part of the unit may have run.
    Filter,
    /// A thing of a kind that a user of the library defined, named `kind:name`.
    Custom,
    /// The whole content of a library. An empty name means all libraries, in their order.
    Library,
    /// Which libraries have a class or a resource.
    LibraryEntry,
    /// What a parser makes of a properties or YAML file, without its comments and layout.
    ParsedFile,
    /// The same for a resource.
    ParsedResource,
    /// What a framework's index holds of the project: the declarations of its classes, and the names of its resources.
    Index,
    /// A class file, a jar or an assembly that a child process loaded, without its debug information.
    Artifact,
    /// Where the symbolic links in a path lead, whether or not anything is there.
    Link,
}

impl Kind {
    /// The kind that JSON and traces call by this word.
    pub fn named(word: &str) -> Option<Self> {
        Self::deserialize(StrDeserializer::<ValueError>::new(word)).ok()
    }

    /// The kind of the members, if keys of this kind name a group.
    pub fn of_members(self) -> Option<Self> {
        match self {
            Self::Variables => Some(Self::Variable),
            Self::Properties => Some(Self::Property),
            _ => None,
        }
    }

    /// Whether keys of this kind are named by a path.
    pub fn is_path(self) -> bool {
        use Kind::{Artifact, File, Leftover, Link, Listing, ParsedFile, Presence, Size};
        matches!(self, File | ParsedFile | Artifact | Leftover | Presence | Size | Listing | Link)
    }

    /// Whether keys of this kind change when code is edited.
    pub fn is_code(self) -> bool {
        matches!(
            self,
            Self::Code | Self::Shape | Self::Members | Self::Type | Self::TypeBytes | Self::Module | Self::Types
        )
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.name;
        match self.kind {
            Kind::GlobalInput | Kind::Type => write!(f, "{name}"),
            Kind::Code => match name.split_once('#').filter(|(owner, _)| !owner.contains(['{', '<', ':'])) {
                Some((owner, method)) => write!(f, "{owner}.{method}"),
                None => write!(f, "{name}"),
            },
            Kind::Shape => write!(f, "the shape of {name}"),
            Kind::Members => match name.split('#').collect::<Vec<_>>()[..] {
                ["", some, ..] => write!(f, "the {some}"),
                [owner, some, ..] if some.starts_with(char::is_lowercase) => write!(f, "the {some} of {owner}"),
                _ => write!(f, "the members of {name}"),
            },
            Kind::TypeBytes if name.is_empty() => write!(f, "the code or the lines of the program"),
            Kind::TypeBytes => write!(f, "the lines of {name}"),
            Kind::Module => write!(f, "the code of the module"),
            Kind::File | Kind::Leftover | Kind::ParsedFile | Kind::Artifact => write!(f, "file {name}"),
            Kind::Link => write!(f, "where {name} leads"),
            Kind::Presence => write!(f, "the presence of {name}"),
            Kind::Size => write!(f, "the size of {name}"),
            Kind::Listing => write!(f, "the listing of {name}"),
            Kind::Resource | Kind::ParsedResource => write!(f, "resource {name}"),
            Kind::ResourcePresence => write!(f, "the presence of resource {name}"),
            Kind::ResourceListing => write!(f, "the listing of resource folder /{name}"),
            Kind::Stamp => write!(f, "stamp {}", name.trim_end_matches('#')),
            Kind::Variable => write!(f, "variable {name}"),
            Kind::Variables if name.is_empty() => write!(f, "the whole environment"),
            Kind::Variables if name.starts_with(VariableGroup::NAMED_IN) => {
                write!(f, "the set of variables that {} names", &name[VariableGroup::NAMED_IN.len()..])
            }
            Kind::Variables if VariableGroup::is_nameable(name) => write!(f, "the set of variables that it can name"),
            Kind::Variables if name.starts_with('*') => write!(f, "variables {name}"),
            Kind::Variables => write!(f, "variables {}*", name.to_uppercase()),
            Kind::Property => write!(f, "property {name}"),
            Kind::Properties if name.is_empty() => write!(f, "the whole set of properties"),
            Kind::Properties if VariableGroup::is_nameable(name) => write!(f, "the set of properties that it can name"),
            Kind::Properties if name.starts_with('*') => write!(f, "properties {name}"),
            Kind::Properties => write!(f, "properties {name}*"),
            Kind::Declared => write!(f, "what ekstazi.toml declares for {name}"),
            Kind::Types => write!(f, "the types of {name}"),
            Kind::Library if name.is_empty() => write!(f, "the set of libraries"),
            Kind::Library => write!(f, "library {name}"),
            Kind::LibraryEntry => write!(f, "the presence of {name} in libraries"),
            Kind::Index => write!(f, "the index of declarations and resources"),
            Kind::Filter => write!(f, "the test filter"),
            Kind::Outside | Kind::Custom => write!(f, "{}", name.replacen(':', " ", 1)),
        }
    }
}

/// Gives the current checksum for each key.
pub trait CurrentChecksums: Sync {
    /// The key's checksum, [`Checksum::ABSENT`] if what it names does not exist, or `None` if that cannot be
    /// determined.
    fn checksum(&self, key: &Key) -> Option<Checksum>;

    /// Whether the key still matches a recorded checksum. An unknown checksum never matches.
    fn matches(&self, key: &Key, recorded: Checksum) -> bool {
        self.checksum(key).is_some_and(|now| now == recorded || (key.kind == Kind::Leftover && now == Checksum::ABSENT))
    }

    /// The keys of the members that are set, if the key names a group. They only make reasons more exact.
    fn members(&self, _group: &Key) -> Vec<Key> {
        Vec::new()
    }

    /// Whether a key names the unit's own code, so that a change to it is an edit of the test. This affects only the
    /// order of tests.
    fn is_part_of(&self, key: &Key, unit: &str) -> bool {
        let ends: &[char] = if unit_name::split(unit).is_some() { &['(', '<', '`'] } else { &['#', '$', '+'] };
        key.kind.is_code() && key.name.strip_prefix(unit).is_some_and(|rest| rest.is_empty() || rest.starts_with(ends))
    }
}

impl<F: Fn(&Key) -> Option<Checksum> + Sync> CurrentChecksums for F {
    fn checksum(&self, key: &Key) -> Option<Checksum> {
        self(key)
    }
}
