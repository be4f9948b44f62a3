//! Java class files: checksums of what they mean, and facts for the analysis of dependencies.
//!
//! A class is read in three steps. [`ClassFile::parse`] finds its structure, [`StableNames::of`]
//! names what the compiler numbered across a set of classes, and [`Digest::of`] hashes it.

mod actions;
mod annotation;
mod attribute;
mod body;
mod canonical;
mod canonical_attribute;
mod canonical_code;
mod code;
mod collector;
mod coverage_probes;
mod descriptor;
mod digest;
mod facts;
mod field_use;
mod flow;
mod indexed;
mod literals;
mod malformed;
mod numbered_classes;
mod numbered_methods;
mod opcode;
mod outline;
mod pool;
mod reader;
mod stable_names;
mod structure;
mod written;

pub use actions::{Action, Value, parameters_of, type_of};
pub use coverage_probes::CoverageProbes;
pub use digest::{Digest, MethodDigest};
pub use facts::{Annotation, Call, CallKind, Class, Field, FieldUse, Method, Name, Use};
pub use flow::{Step, StepKind};
pub use indexed::IndexedMethod;
pub use literals::AnnotationString;
pub use malformed::Malformed;
pub use numbered_classes::is_numbered;
pub use outline::Outline;
pub use stable_names::StableNames;
pub use structure::{ClassFile, Declarations};

/// The bits of the `access` of a class, a field or a method.
pub mod access {
    /// Visible everywhere.
    pub const PUBLIC: u16 = 0x0001;
    /// Visible in its own nest only.
    pub const PRIVATE: u16 = 0x0002;
    /// Belongs to the class, not to an instance.
    pub const STATIC: u16 = 0x0008;
    /// Cannot be assigned again, overridden or extended.
    pub const FINAL: u16 = 0x0010;
    /// A method that the compiler wrote to forward to one with another descriptor.
    pub const BRIDGE: u16 = 0x0040;
    /// A method whose body is not bytecode.
    pub const NATIVE: u16 = 0x0100;
    /// An interface or an annotation type.
    pub const INTERFACE: u16 = 0x0200;
    /// Has no instances, or no body.
    pub const ABSTRACT: u16 = 0x0400;
    /// Does not appear in the source.
    pub const SYNTHETIC: u16 = 0x1000;
    /// An annotation type.
    pub const ANNOTATION: u16 = 0x2000;
    /// An enum, or one of its constants.
    pub const ENUM: u16 = 0x4000;
}
