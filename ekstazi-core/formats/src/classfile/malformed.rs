//! Why a class file cannot be read.

/// What is wrong with a class file. Such a class is hashed as bytes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Malformed {
    /// The magic number is missing.
    #[error("it does not start as a class file does")]
    Magic,
    /// A structure needs more bytes than there are.
    #[error("{0} ends too early")]
    Truncated(&'static str),
    /// A structure leaves bytes over.
    #[error("{0} has bytes past its end")]
    Overlong(&'static str),
    /// A tag or an opcode is not one of those that Java 25 defines.
    #[error("{0} {1} is unknown")]
    Unknown(&'static str, u8),
    /// An index leads to nothing, or to the wrong kind of thing.
    #[error("index {0} does not lead to {1}")]
    Index(u16, &'static str),
    /// A jump or a handler does not lead to the start of an instruction.
    #[error("a jump does not lead to an instruction")]
    Jump,
    /// The class is past one of the limits that bound the work of reading it.
    #[error("it is past the limit on {0}")]
    Limit(&'static str),
}

pub(super) type Result<T, E = Malformed> = std::result::Result<T, E>;

/// How deep annotations, dynamic constants and attributes may lie within each other.
pub(super) const NESTING_LIMIT: usize = 32;

/// The depth of the next level, if there may be one.
pub(super) fn deeper(depth: usize) -> Result<usize> {
    if depth < NESTING_LIMIT { Ok(depth + 1) } else { Err(Malformed::Limit("nesting")) }
}
