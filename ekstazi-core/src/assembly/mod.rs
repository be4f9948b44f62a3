//! .NET assemblies: checksums of what they mean, and facts for the analysis of dependencies.

mod facts;
mod flow;
mod malformed;

pub use facts::{Assembly, Field, Method, Name, Reading, Type};
pub use flow::{Action, FieldRef, Flow, MethodRef, Origin, Step};
pub use malformed::Malformed;

impl Assembly {
    /// Reads an assembly's declarations and hashes them.
    pub fn read(_bytes: &[u8], _reading: Reading) -> Result<Self, Malformed> {
        Err(Malformed::Unmanaged)
    }

    /// The data flow of each method of each type, in the order of `types` and `methods`.
    pub fn flows(_bytes: &[u8]) -> Result<Vec<Vec<Flow>>, Malformed> {
        Err(Malformed::Unmanaged)
    }
}
