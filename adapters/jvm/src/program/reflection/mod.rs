//! The questions that reflection asks about a class, and the checksums of their answers.
//!
//! Fields, record components and the annotations of a class need no question, since they are part of its shape.

mod conventions;
mod declarations;
mod names;

use std::fmt;
use std::sync::OnceLock;

use ekstazi_base::{Checksum, Hasher};
use ekstazi_core::model::{Key, Kind};

use super::summary::Summary;
use super::{ClassId, Program};
use declarations::Role;
use names::Names;

pub(crate) use conventions::conventions;
pub(super) use declarations::Reflected;

const METHODS_NAMED: &str = "methods named ";
const HELPERS: &str = "#private methods";
const NAMED_IN: &str = " named in ";
const NAMED_BY: &str = " named by ";

/// What was asked about a class. Its key is named `Type#question`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Question<'q> {
    Constructors,
    MemberClasses,
    PublicMethods,
    MethodsNamed(&'q str),
    /// Every declared method, also those that the compiler wrote.
    Methods,
    /// The declared methods, without the private ones for which a framework has no use.
    UsableMethods,
    /// The shape, the constructors, the member classes and the usable methods.
    UsableMembers,
}

impl<'q> Question<'q> {
    pub fn parse(text: &'q str) -> Option<Self> {
        Some(match text {
            "constructors" => Self::Constructors,
            "member classes" => Self::MemberClasses,
            "public methods" => Self::PublicMethods,
            "methods" => Self::Methods,
            "usable methods" => Self::UsableMethods,
            "usable members" => Self::UsableMembers,
            _ => Self::MethodsNamed(text.strip_prefix(METHODS_NAMED)?),
        })
    }

    /// The key of the answer for the class with this stable name.
    pub fn key(self, class: &str) -> Key {
        Key::new(Kind::Members, format!("{class}#{self}"))
    }

    /// Whether the answer may include what supertypes declare.
    pub fn is_inherited(self) -> bool {
        matches!(self, Self::MemberClasses | Self::PublicMethods | Self::MethodsNamed(_))
    }
}

impl fmt::Display for Question<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Constructors => "constructors",
            Self::MemberClasses => "member classes",
            Self::PublicMethods => "public methods",
            Self::MethodsNamed(name) => return write!(f, "{METHODS_NAMED}{name}"),
            Self::Methods => "methods",
            Self::UsableMethods => "usable methods",
            Self::UsableMembers => "usable members",
        })
    }
}

/// The private methods, in any class, that are not usable by themselves but that something else may name.
pub(crate) enum Helpers<'h> {
    All,
    NamedIn { resource: &'h str },
    NamedBy { library: &'h str, conventions: &'h str },
}

impl Helpers<'_> {
    pub fn key(&self) -> Key {
        let name = match self {
            Self::All => HELPERS.to_owned(),
            Self::NamedIn { resource } => [HELPERS, NAMED_IN, resource].concat(),
            Self::NamedBy { library, conventions } => [HELPERS, NAMED_BY, library, "#", conventions].concat(),
        };
        Key::new(Kind::Members, name)
    }
}

/// Remembers what the strings in all the project's classes name.
#[derive(Default)]
pub(super) struct NamesInCode(OnceLock<Names>);

impl Program {
    /// The checksum for the name of a key of the kind [`Kind::Members`], or `None` if the name is not understood.
    pub(crate) fn reflected(&self, name: &str) -> Option<Checksum> {
        if let Some(source) = name.strip_prefix(HELPERS) {
            return self.helpers(source);
        }
        let (class, question) = name.split_once('#')?;
        let question = Question::parse(question)?;
        Some(self.find_stable(class).map_or(Checksum::ABSENT, |class| self.answer(class, question)))
    }

    /// The checksum of the answer to a question, as far as the class itself declares it.
    pub(crate) fn answer(&self, class: ClassId, question: Question) -> Checksum {
        let summary = self.classes[class].summary.as_deref().filter(|_| self.smart && !self.is_kotlin(class));
        let Some(summary) = summary else { return self.members(class) };
        let mut hasher = Hasher::new("answer");
        if question == Question::UsableMembers {
            hasher.checksum(self.shape(class));
        }
        if matches!(question, Question::MemberClasses | Question::UsableMembers) {
            hasher.checksum(summary.digest.member_classes);
        }
        for &index in summary.digest.sorted_methods() {
            if self.is_in_answer(summary, index, question) {
                hasher.checksum(summary.digest.methods[index].declaration);
            }
        }
        if !matches!(question, Question::Constructors | Question::MemberClasses | Question::PublicMethods) {
            // The JVM fails to find any declared method if one of them has a type that is missing at run time.
            for missing in summary.reflected.method_types.iter().filter(|name| !self.has_class(name)) {
                hasher.part(missing);
            }
        }
        hasher.finish()
    }

    /// Whether Kotlin's reflection can list a class's members, which it does without asking the JDK.
    pub(crate) fn is_kotlin(&self, class: ClassId) -> bool {
        self.classes[class].summary.as_ref().is_some_and(|summary| summary.reflected.is_kotlin)
    }

    /// Whether the method at this index is a private one that the source shows and that is not usable.
    pub(crate) fn is_unnamed_helper(&self, class: ClassId, index: usize) -> bool {
        self.classes[class].summary.as_ref().is_some_and(|summary| {
            summary.reflected.roles[index] == Role::Helper && !is_named(summary, index, self.names_in_code())
        })
    }

    fn is_in_answer(&self, summary: &Summary, index: usize, question: Question) -> bool {
        match (question, summary.reflected.roles[index]) {
            (Question::Constructors | Question::UsableMembers, Role::Constructor) => true,
            (Question::Constructors | Question::MemberClasses, _) | (_, Role::Constructor | Role::Hidden) => false,
            (Question::PublicMethods, role) => role == Role::Public,
            // A name that is not plain may be spelt otherwise in the digest, or be one that the compiler numbered.
            (Question::MethodsNamed(name), _) if !name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_') => {
                true
            }
            (Question::MethodsNamed(name), _) => {
                !summary.digest.methods[index].is_renamed && simple_name(summary, index) == name
            }
            (Question::Methods, _) | (_, Role::Public | Role::Usable) => true,
            (_, Role::Helper) => is_named(summary, index, self.names_in_code()),
            (_, Role::Synthetic) => false,
        }
    }

    fn helpers(&self, source: &str) -> Option<Checksum> {
        let names = if let Some(resource) = source.strip_prefix(NAMED_IN) {
            Some(self.names_in_resource(resource))
        } else if source.is_empty() {
            None
        } else {
            Some(Names::of(source.strip_prefix(NAMED_BY)?.rsplit_once('#')?.1.as_bytes()))
        };
        let mut found = Vec::new();
        for (class, summary) in self.classes.iter().filter_map(|class| Some((class, class.summary.as_deref()?))) {
            let helpers = summary.reflected.roles.iter().enumerate().filter(|(_, role)| **role == Role::Helper);
            let named = helpers.filter(|(index, _)| names.as_ref().is_none_or(|it| is_named(summary, *index, it)));
            found.extend(named.map(|(index, _)| (&class.stable_name, summary.digest.methods[index].declaration)));
        }
        found.sort_unstable();
        let mut hasher = Hasher::new("helpers");
        for (class, declaration) in found {
            hasher.part(class).checksum(declaration);
        }
        Some(hasher.finish())
    }

    fn names_in_resource(&self, resource: &str) -> Names {
        let has_comments = [".properties", ".yml", ".yaml"].iter().any(|ending| resource.ends_with(ending));
        let content = self.read_resources(resource).join(&b'\n');
        let lines = content.split_inclusive(|&byte| byte == b'\n');
        let lines: Vec<_> = lines.filter(|line| !(has_comments && line.trim_ascii_start().starts_with(b"#"))).collect();
        Names::of(&lines.concat())
    }

    fn names_in_code(&self) -> &Names {
        self.names_in_code.0.get_or_init(|| {
            let mut names = Names::default();
            for class in &self.classes {
                match &class.summary {
                    Some(summary) => names.merge(&summary.reflected.names),
                    None => names.add(&self.read_resources(&format!("{}.class", class.name)).concat()),
                }
            }
            names
        })
    }

    fn has_class(&self, name: &str) -> bool {
        self.find(name).is_some()
            || self.libraries.holding(&format!("{name}.class")).next().is_some()
            || self.jdk.class(name).is_some()
    }
}

fn is_named(summary: &Summary, index: usize, names: &Names) -> bool {
    let has_other_methods = || summary.reflected.roles.iter().any(|role| matches!(role, Role::Public | Role::Usable));
    names.include(simple_name(summary, index)) || (names.has_pointcut && !has_other_methods())
}

fn simple_name(summary: &Summary, index: usize) -> &str {
    summary.digest.methods[index].name.split('(').next().unwrap_or_default()
}
