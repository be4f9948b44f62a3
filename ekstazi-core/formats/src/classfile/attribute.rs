//! Attributes, and the layouts of those that more than one reader needs.

use super::malformed::Result;
use super::pool::Pool;
use super::reader::Reader;

#[derive(Clone, Copy)]
pub(super) struct Attribute<'a> {
    pub kind: Kind,
    pub name: u16,
    pub bytes: &'a [u8],
}

/// What an attribute holds. Attributes that are treated alike share a kind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    AnnotationDefault,
    Annotations,
    BootstrapMethods,
    Code,
    /// The index of one constant.
    Constant,
    EnclosingMethod,
    /// A list of classes: those thrown, or those permitted to extend.
    Classes,
    /// For debuggers, the verifier or the linker. It does not change what a program does.
    Ignored,
    InnerClasses,
    /// A marker attribute, with no content.
    Marker,
    MethodParameters,
    Module,
    ModuleMainClass,
    NestMembers,
    ParameterAnnotations,
    Record,
    Signature,
    TypeAnnotations,
    Unknown,
}

/// A row of the InnerClasses attribute.
pub(super) struct InnerClass {
    pub class: u16,
    pub outer: u16,
    pub simple_name: u16,
    pub access: u16,
}

/// A component of a record.
pub(super) struct Component<'a> {
    pub name: u16,
    pub descriptor: u16,
    pub attributes: Vec<Attribute<'a>>,
}

impl<'a> Attribute<'a> {
    pub fn read_list(reader: &mut Reader<'a>, pool: &Pool) -> Result<Vec<Self>> {
        reader.list(|reader| {
            let name = reader.u16()?;
            Ok(Self { kind: Kind::named(pool.text(name)?), name, bytes: reader.block()? })
        })
    }

    /// Reads the content, which must end where `read` does.
    pub fn read<T>(&self, read: impl FnOnce(&mut Reader<'a>) -> Result<T>) -> Result<T> {
        let mut reader = Reader::new(self.bytes, "an attribute");
        let value = read(&mut reader)?;
        reader.finish().map(|()| value)
    }

    pub fn index(&self) -> Result<u16> {
        self.read(Reader::u16)
    }

    pub fn indices(&self) -> Result<Vec<u16>> {
        self.read(|reader| reader.list(Reader::u16))
    }

    /// The class and the method, which is zero for an initialiser.
    pub fn enclosing_method(&self) -> Result<(u16, u16)> {
        self.read(|reader| Ok((reader.u16()?, reader.u16()?)))
    }

    pub fn inner_classes(&self) -> Result<Vec<InnerClass>> {
        self.read(|reader| {
            reader.list(|row| {
                Ok(InnerClass { class: row.u16()?, outer: row.u16()?, simple_name: row.u16()?, access: row.u16()? })
            })
        })
    }

    pub fn components(&self, pool: &Pool) -> Result<Vec<Component<'a>>> {
        self.read(|reader| {
            reader.list(|row| {
                Ok(Component { name: row.u16()?, descriptor: row.u16()?, attributes: Self::read_list(row, pool)? })
            })
        })
    }
}

/// The first attribute of a kind.
pub(super) fn find<'s, 'a>(attributes: &'s [Attribute<'a>], kind: Kind) -> Option<&'s Attribute<'a>> {
    attributes.iter().find(|attribute| attribute.kind == kind)
}

impl Kind {
    fn named(name: &str) -> Self {
        match name {
            "Code" => Self::Code,
            "LineNumberTable" | "LocalVariableTable" | "LocalVariableTypeTable" | "StackMapTable" => Self::Ignored,
            "SourceFile" | "SourceDebugExtension" | "CharacterRangeTable" | "CompilationID" | "SourceID" => {
                Self::Ignored
            }
            "ModulePackages" | "ModuleHashes" | "ModuleTarget" | "ModuleResolution" => Self::Ignored,
            "AnnotationDefault" => Self::AnnotationDefault,
            "BootstrapMethods" => Self::BootstrapMethods,
            "ConstantValue" | "NestHost" => Self::Constant,
            "Deprecated" | "Synthetic" => Self::Marker,
            "EnclosingMethod" => Self::EnclosingMethod,
            "Exceptions" | "PermittedSubclasses" => Self::Classes,
            "InnerClasses" => Self::InnerClasses,
            "MethodParameters" => Self::MethodParameters,
            "Module" => Self::Module,
            "ModuleMainClass" => Self::ModuleMainClass,
            "NestMembers" => Self::NestMembers,
            "Record" => Self::Record,
            "RuntimeVisibleAnnotations" | "RuntimeInvisibleAnnotations" => Self::Annotations,
            "RuntimeVisibleParameterAnnotations" | "RuntimeInvisibleParameterAnnotations" => Self::ParameterAnnotations,
            "RuntimeVisibleTypeAnnotations" | "RuntimeInvisibleTypeAnnotations" => Self::TypeAnnotations,
            "Signature" => Self::Signature,
            _ => Self::Unknown,
        }
    }
}
