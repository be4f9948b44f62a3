//! The versions of the project's assemblies. Each has a key of its own, since some change with every commit.

use ekstazi_base::Checksum;
use ekstazi_core::model::{Key, Kind};
use ekstazi_formats::assembly::Assembly;

use super::Program;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    /// The number in the assembly's name, and those in its references.
    Number,
    Informational,
    File,
}

impl Version {
    /// Reads the word that logs and keys have for it.
    pub fn named(word: &str) -> Option<Self> {
        [Self::Number, Self::Informational, Self::File].into_iter().find(|version| version.word() == word)
    }

    /// The keys for a version that a test saw. `clue` is the assembly's name for a number, and otherwise the text.
    pub fn keys(self, clue: &str, program: &Program) -> Vec<Key> {
        let has = |value: &[u8]| clue.is_empty() || value.windows(clue.len()).any(|it| it == clue.as_bytes());
        let was_seen = |assembly: &&Assembly| match self {
            Self::Number => assembly.name.eq_ignore_ascii_case(clue),
            Self::Informational => has(&assembly.informational_version),
            Self::File => has(&assembly.file_version),
        };
        let seen = program.modules.iter().map(|module| &module.assembly).filter(was_seen);
        seen.map(|assembly| Key::new(Kind::Stamp, format!("{}#{}", assembly.name, self.word()))).collect()
    }

    pub fn checksum(self, assembly: &Assembly) -> Checksum {
        match self {
            Self::Number => assembly.version_numbers,
            Self::Informational => Checksum::of(&assembly.informational_version),
            Self::File => Checksum::of(&assembly.file_version),
        }
    }

    fn word(self) -> &'static str {
        match self {
            Self::Number => "version",
            Self::Informational => "informational-version",
            Self::File => "file-version",
        }
    }
}
