//! What reflection can ask about a type's members, and which declarations make up each answer.

use std::fmt;

use ekstazi_base::{Checksum, Hasher};
use ekstazi_core::model::{Key, Kind};
use ekstazi_formats::assembly::{Declaration, Name, Sort, Type};

const ACCESS: u16 = 0x07;
const PUBLIC: u16 = 0x06;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Question {
    Methods,
    PublicMethods,
    /// The overloads with this name, in any case.
    Method(Name),
    Constructors,
    /// The properties and events, with their accessors.
    Properties,
    Fields,
    NestedTypes,
}

impl Question {
    /// Reads the words that logs and keys have for a question.
    pub fn parse(words: &str) -> Option<Self> {
        let unnamed =
            [Self::Methods, Self::PublicMethods, Self::Constructors, Self::Properties, Self::Fields, Self::NestedTypes];
        match words.strip_prefix("method ") {
            Some(name) => Some(Self::Method(name.into())),
            None => unnamed.into_iter().find(|question| question.to_string() == words),
        }
    }

    /// The key of the answer for the type with this name.
    pub fn key(&self, type_name: &str) -> Key {
        Key::new(Kind::Members, format!("{type_name} ({self})"))
    }

    /// The type's name and the question in the name of such a key.
    pub fn in_key(name: &str) -> Option<(&str, Self)> {
        let name = name.strip_suffix(')')?;
        name.match_indices(" (").find_map(|(at, _)| Some((&name[..at], Self::parse(&name[at + 2..])?)))
    }

    pub fn answer<'a>(&'a self, type_: &'a Type) -> impl Iterator<Item = &'a Declaration> {
        type_.declarations.iter().filter(|declared| self.shows(declared))
    }

    pub fn checksum(&self, type_: &Type) -> Checksum {
        let parts = [type_.outline].into_iter().chain(self.answer(type_).map(|declared| declared.checksum));
        parts.fold(&mut Hasher::new("answer"), Hasher::checksum).finish()
    }

    fn shows(&self, declared: &Declaration) -> bool {
        match (self, declared.sort) {
            (Self::Methods, Sort::Method(_) | Sort::Accessor(_))
            | (Self::Constructors, Sort::Constructor)
            | (Self::Properties, Sort::Association | Sort::Accessor(_))
            | (Self::Fields, Sort::Field)
            | (Self::NestedTypes, Sort::NestedType) => true,
            (Self::PublicMethods, Sort::Method(flags) | Sort::Accessor(flags)) => flags & ACCESS == PUBLIC,
            (Self::Method(name), Sort::Method(_) | Sort::Accessor(_)) => {
                declared.name.eq_ignore_ascii_case(name) || !(name.is_ascii() || declared.name.is_ascii())
            }
            _ => false,
        }
    }
}

impl fmt::Display for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Methods => "methods",
            Self::PublicMethods => "public methods",
            Self::Method(name) => return write!(f, "method {name}"),
            Self::Constructors => "constructors",
            Self::Properties => "properties",
            Self::Fields => "fields",
            Self::NestedTypes => "nested types",
        })
    }
}
