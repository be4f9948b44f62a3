//! What an assembly declares, with the checksums of its parts.

use std::sync::Arc;

use ekstazi_base::Checksum;

/// The name of an assembly, a type or a member.
pub type Name = Arc<str>;

/// How to read an assembly.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading<'a> {
    /// The project's folder. Where it occurs in a string literal or in an attribute, a placeholder is hashed.
    pub root: Option<&'a str>,
    /// Reads names, bases and attributes only. Every checksum is then [`Checksum::ABSENT`] and every `code_size` 0,
    /// the lists of resources and of named types are empty, and lambdas and closures keep their numbered names.
    pub skip_bodies: bool,
}

/// A managed assembly.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assembly {
    /// The simple name, or the module's name if the file has no manifest.
    pub name: Name,
    /// The identity of this build of the module, in the order of the file and of `Guid.ToByteArray`.
    pub mvid: [u8; 16],
    /// The simple names of the assemblies that it refers to.
    pub references: Vec<Name>,
    /// The types of the assembly's own attributes.
    pub attributes: Vec<Name>,
    /// The types in the order of their tokens, starting with `<Module>`.
    pub types: Vec<Type>,
    /// The name and the content of each manifest resource.
    pub resources: Vec<(String, Checksum)>,
    /// The name, culture and public key, the attributes of assembly and module apart from the stamps, the
    /// exported types and the entry point.
    pub manifest: Checksum,
    /// Every type that the manifest names, in an attribute's `typeof` too.
    pub manifest_types: Vec<Name>,
    /// What may change with each commit: the versions of the assembly and its references, and version attributes.
    pub stamps: Checksum,
    /// Of the stamps, only the versions of the assembly and its references.
    pub version_numbers: Checksum,
    /// The encoded value of its `AssemblyInformationalVersion`, or nothing.
    pub informational_version: Vec<u8>,
    /// The encoded value of its `AssemblyFileVersion`, or nothing.
    pub file_version: Vec<u8>,
    /// Everything but the stamps and debug information. The order of methods does not count.
    pub whole: Checksum,
}

/// A type definition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Type {
    /// The name as reflection's `FullName` has it, without escapes: ``Shop.Cart+Line`1``.
    pub raw_name: Name,
    /// A name that is unique in the assembly, and does not shift when the compiler renumbers what it generates.
    pub name: Name,
    /// The `TypeAttributes`.
    pub flags: u32,
    /// The stable name of the base type's definition.
    pub base: Option<Name>,
    /// The stable names of the definitions of the interfaces.
    pub interfaces: Vec<Name>,
    /// The types of its attributes.
    pub attributes: Vec<Name>,
    /// Whether the compiler generated it, as it does for closures and state machines.
    pub is_generated: bool,
    /// The fields, in order.
    pub fields: Vec<Field>,
    /// The methods, in the order of their tokens.
    pub methods: Vec<Method>,
    /// What matters to code that only names the type: its header, attributes, fields, virtual and bodiless methods,
    /// and whether it has a static constructor.
    pub shape: Checksum,
    /// All that reflection shows of the type, in order.
    pub members: Checksum,
    /// What reflection shows along with any member: the shape, and what the type says of nulls.
    pub outline: Checksum,
    /// The members one by one, as reflection shows them. Those of one sort are in order.
    pub declarations: Vec<Declaration>,
    /// The members and all bodies.
    pub whole: Checksum,
    /// Every type that the shape names, as a type argument or in an attribute's `typeof` too.
    pub shape_types: Vec<Name>,
    /// Every type that the members' signatures and attributes name.
    pub member_types: Vec<Name>,
}

/// One member of a type, without its body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declaration {
    /// What kind of member it is.
    pub sort: Sort,
    /// The name of a method or an accessor in the metadata. Other members have the empty name.
    pub name: Name,
    /// All that reflection shows of it.
    pub checksum: Checksum,
    /// Every type that its signature and its attributes name.
    pub types: Vec<Name>,
}

/// The kinds of member that reflection lists apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    /// A field or a constant.
    Field,
    /// A property or an event.
    Association,
    /// A method of a property or an event, with its `MethodAttributes`.
    Accessor(u16),
    /// A constructor, which may be static.
    Constructor,
    /// Any other method, with its `MethodAttributes`.
    Method(u16),
    /// The list of the nested types that the source declares.
    NestedType,
}

/// A field definition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// The stable name.
    pub name: Name,
    /// The `FieldAttributes`.
    pub flags: u16,
    /// The name of its type's definition, such as `System.Int32`. That of an array ends in `[]`.
    pub type_name: Name,
    /// The types of its attributes.
    pub attributes: Vec<Name>,
}

/// A method definition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Method {
    /// The name in the metadata.
    pub raw_name: Name,
    /// A stable name that is unique in its type, such as `On(int)`.
    pub name: Name,
    /// The signature as text, which equals that of every reference to the method from any assembly.
    pub signature: Name,
    /// The `MethodAttributes`.
    pub flags: u16,
    /// The types of its attributes.
    pub attributes: Vec<Name>,
    /// The length of its IL in bytes, or 0 if it has no body.
    pub code_size: u32,
    /// The declaration, attributes, parameters, locals, IL and handlers.
    pub checksum: Checksum,
    /// The stable name of every type that the checksum names, once each.
    pub mentions: Vec<Name>,
}
