//! Why an assembly cannot be read.

/// What is wrong with an assembly. Such a file is hashed as bytes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Malformed {
    /// The file is no PE image, or one without a CLI header.
    #[error("it is not a managed assembly")]
    Unmanaged,
    /// The assembly mixes IL with native code, which has no smart checksum.
    #[error("it holds native code")]
    Native,
    /// A structure needs more bytes than there are.
    #[error("{0} ends too early")]
    Truncated(&'static str),
    /// A structure contradicts itself or another.
    #[error("{0} is not valid")]
    Invalid(&'static str),
    /// A tag, a table or an opcode is not one of those that ECMA-335 defines.
    #[error("{0} {1:#x} is unknown")]
    Unknown(&'static str, u32),
    /// A token leads to nothing, or to the wrong kind of thing.
    #[error("token {0:#010x} does not lead to {1}")]
    Token(u32, &'static str),
    /// A jump or a handler does not lead to the start of an instruction.
    #[error("a jump does not lead to an instruction")]
    Jump,
    /// The assembly is past one of the limits that bound the work of reading it.
    #[error("it is past the limit on {0}")]
    Limit(&'static str),
}

pub(super) type Result<T, E = Malformed> = std::result::Result<T, E>;

/// How deep types, signatures and the values of attributes may lie within each other.
const NESTING_LIMIT: usize = 100;

/// The depth of the next level, if there may be one.
pub(super) fn deeper(depth: usize) -> Result<usize> {
    if depth < NESTING_LIMIT { Ok(depth + 1) } else { Err(Malformed::Limit("nesting")) }
}
