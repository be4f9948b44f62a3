//! Reads class files, jars and .NET assemblies, and gives them smart checksums, in which debug information does not
//! count. It knows nothing of tests or of build tools.

pub mod archive;
pub mod artifact;
pub mod assembly;
pub mod classfile;
mod cursor;
