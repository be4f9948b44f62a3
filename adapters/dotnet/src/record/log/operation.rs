//! What a test process did with an input, as parsed from one line of its log.

use std::path::{Path, PathBuf};

use ekstazi_base::exact_text;
use ekstazi_core::model::{Key, Kind};
use ekstazi_core::trace::{FileAction, Found};

use crate::program::questions::Question;
use crate::program::translations;
use crate::program::versions::Version;

/// `Runtime` and `Reflect` come from the hooks in .NET's runtime, and the others from the hooks in the C library.
#[derive(Debug, PartialEq)]
pub enum Operation {
    /// The hook has seen from the stack that this is a test's use, and not the runner's.
    Runtime {
        input: RuntimeInput,
        is_for_all: bool,
    },
    /// A question about the type with this name, whose answer a library may remember.
    Reflect(String, Question),
    File {
        action: FileAction,
        found: Found,
        path: PathBuf,
    },
    /// Native code read the variable with this name.
    Getenv(String),
    /// The start of this program, in the process with this id.
    Spawn(u32, String),
    /// The runtime loads native code that is not its own.
    Native,
    /// The witness had logged this much by now.
    Witness(u64),
    /// A look-up of this host name.
    Resolve(String),
    Bind(Address),
    Connect(Address),
    Send(Address),
}

#[derive(Debug, PartialEq)]
pub enum RuntimeInput {
    File(PathBuf),
    /// A type that was looked up by name. The name may have type arguments and an assembly.
    Type(String),
    /// A question of the project's own code about the type with this name.
    Members(String, Question),
    /// The whole environment, as it went into the configuration's copy with this id.
    Copy(String),
    /// A version, with its text or the name of its assembly.
    Version(Version, String),
    Key(Key),
}

/// The bytes of a `sockaddr`.
pub type Address = Vec<u8>;

impl Operation {
    /// `None` if the fields are malformed, or are not about an input.
    pub fn parse(fields: &[&str]) -> Option<Self> {
        Some(match *fields {
            ["use", user @ ("own" | "all"), kind, name] => {
                let input = match kind {
                    "file" => RuntimeInput::File(exact_text::to_os(name).into()),
                    "type" => RuntimeInput::Type(name.to_owned()),
                    "copy" => RuntimeInput::Copy(name.to_owned()),
                    "translation" => RuntimeInput::Key(translations::key(name)),
                    _ => match Version::named(kind) {
                        Some(version) => RuntimeInput::Version(version, name.to_owned()),
                        None => RuntimeInput::Key(Key::new(Kind::named(kind)?, name)),
                    },
                };
                Self::Runtime { input, is_for_all: user == "all" }
            }
            ["reflected", name, question] => Self::Reflect(name.to_owned(), Question::parse(question)?),
            ["asked", name, question] => Self::Runtime {
                input: RuntimeInput::Members(name.to_owned(), Question::parse(question)?),
                is_for_all: false,
            },
            ["file", action, found, path] => Self::File {
                action: FileAction::named(action)?,
                found: Found::named(found)?,
                path: exact_text::to_os(path).into(),
            },
            ["getenv", name] => Self::Getenv(name.to_owned()),
            ["spawn", process, program] => Self::Spawn(process.parse().ok()?, program.to_owned()),
            ["native", _] => Self::Native,
            ["witness", position] => Self::Witness(position.parse().ok()?),
            ["resolve", host] => Self::Resolve(host.to_owned()),
            ["bind", ref bytes @ ..] => Self::Bind(address(bytes)?),
            ["connect", ref bytes @ ..] => Self::Connect(address(bytes)?),
            ["send", ref bytes @ ..] => Self::Send(address(bytes)?),
            _ => return None,
        })
    }

    /// The file or folder that was used.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::File { path, .. } | Self::Runtime { input: RuntimeInput::File(path), .. } => Some(path),
            _ => None,
        }
    }
}

/// Drops the zeros after a local socket's name, which are padding.
fn address(fields: &[&str]) -> Option<Address> {
    const LOCAL_FAMILY: [u8; 2] = [1, 0];
    // An address of length 0 is logged as one empty field.
    let numbers = fields.iter().filter(|field| !field.is_empty());
    let mut bytes: Address = numbers.map(|byte| byte.parse().ok()).collect::<Option<_>>()?;
    if bytes.starts_with(&LOCAL_FAMILY) {
        bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1).max(2));
    }
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Option<Operation> {
        Operation::parse(&Vec::from_iter(line.split(' ')))
    }

    #[test]
    fn a_line_becomes_a_typed_value() {
        let input = RuntimeInput::Key(Key::new(Kind::Variable, "A"));
        assert_eq!(parse("use all variable A"), Some(Operation::Runtime { input, is_for_all: true }));
        assert_eq!(parse("connect 1 0 47 97 0 0"), Some(Operation::Connect(vec![1, 0, 47, 97])));
        assert_eq!(parse("connect "), Some(Operation::Connect(Vec::new())));
        assert_eq!(parse("file read absent /a").unwrap().path(), Some(Path::new("/a")));
    }

    #[test]
    fn a_malformed_line_is_refused() {
        for line in ["use own colour A", "use some variable A", "file read /a", "file read link /a", "send 2 256"] {
            assert_eq!(parse(line), None, "{line}");
        }
    }
}
