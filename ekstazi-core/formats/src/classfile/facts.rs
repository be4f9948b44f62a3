//! What the analysis of dependencies needs to know of a class. Names are real and internal.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A name, a descriptor or a string constant. Equal ones in a class share their text.
pub type Name = Arc<str>;

/// The facts of a class.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Class {
    /// Such as `app/Foo`.
    pub name: Name,
    /// The bits of [`access`](super::access).
    pub access: u16,
    /// Only `java/lang/Object` and modules have none.
    pub superclass: Option<Name>,
    /// The direct interfaces.
    pub interfaces: Vec<Name>,
    /// In the order of the file.
    pub fields: Vec<Field>,
    /// In the order of the file.
    pub methods: Vec<Method>,
    /// Visible at run time or not.
    pub annotations: Vec<Annotation>,
    /// The classes that are declared as its members.
    pub member_classes: Vec<Name>,
    /// The types in its signature, annotations, record components and permitted subclasses, and its outer class.
    pub header_types: Vec<Name>,
}

/// The facts of a field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    /// Its name.
    pub name: Name,
    /// Its erased type.
    pub descriptor: Name,
    /// Its generic type.
    pub signature: Option<Name>,
    /// The bits of [`access`](super::access).
    pub access: u16,
    /// Visible at run time or not.
    pub annotations: Vec<Annotation>,
    /// The types in its descriptor, signature and annotations.
    pub types: Vec<Name>,
}

/// An annotation on a class, a field or a method.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Annotation {
    /// Such as `org/junit/Test`.
    pub type_name: Name,
    /// Each element's name, with the strings anywhere in its value. `kotlin/Metadata` has none.
    pub values: Vec<(String, Vec<String>)>,
}

/// The facts of a method. No list holds anything twice.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Method {
    /// Its name.
    pub name: Name,
    /// Its erased parameters and result.
    pub descriptor: Name,
    /// The bits of [`access`](super::access).
    pub access: u16,
    /// Those on the method itself, visible at run time or not.
    pub annotations: Vec<Annotation>,
    /// The types in its descriptor, signature, throws clause, default and annotations, its parameters' too.
    pub signature_types: Vec<Name>,
    /// Every type that the code mentions. An array stands for its element type.
    pub body_types: Vec<Name>,
    /// The methods that it calls or takes a handle of.
    pub calls: Vec<Call>,
    /// Whether it has an `invokedynamic`.
    pub has_dynamic_call: bool,
    /// The fields that it touches, once for each way.
    pub field_uses: Vec<FieldUse>,
    /// Its string constants, and the recipes of its concatenations.
    pub strings: Vec<Name>,
    /// Whether it has an `ifnull` or an `ifnonnull`.
    pub tests_null: bool,
}

/// A method that code names.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    /// The class in which resolution starts, or the descriptor of an array.
    pub owner: Name,
    /// The method's name.
    pub name: Name,
    /// The method's descriptor.
    pub descriptor: Name,
    /// How it is called.
    pub kind: CallKind,
}

/// How a method is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CallKind {
    /// By `invokestatic`.
    Static,
    /// By `invokespecial`.
    Special,
    /// By `invokevirtual` or `invokeinterface`.
    Virtual,
    /// Through a handle: a constant, a bootstrap method or one of its arguments.
    Handle,
}

/// A field that code names, and what the code does with it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FieldUse {
    /// The class in which resolution starts.
    pub owner: Name,
    /// The field's name.
    pub name: Name,
    /// The field's descriptor.
    pub descriptor: Name,
    /// Whether the field is static.
    pub is_static: bool,
    /// What becomes of it.
    pub how: Use,
}

/// What code does with a field, or with the value that it loads from it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Use {
    /// Assigns the field.
    Write,
    /// In a static initialiser, assigns it the result of the static method with this owner and name.
    /// Both are empty for a lambda that captures nothing.
    ResultOf(Name, Name),
    /// Gives it to `arraylength`, a primitive array's load, a null test, a comparison or `instanceof`.
    Inspected,
    /// Loads a reference from the array.
    Element,
    /// Gives it to `ifeq` or `ifne`.
    Branch,
    /// Calls the method of this name on it.
    Receiver(Name),
    /// Passes it to the method with this owner and name.
    Argument(Name, Name),
    /// Returns it.
    Returned,
    /// Anything else, and any doubt.
    Other,
}
