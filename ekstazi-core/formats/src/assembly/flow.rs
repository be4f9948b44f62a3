//! Where the values in a method come from and go to, for finding code that fills static caches.

use super::Name;

/// A summary of the data flow in one method.
///
/// A value's origins are the places that it may come from. They are merged where paths join, and a local or a
/// reassigned argument has the origins of all that is ever stored in it. Casts, boxing, and loads through an array or
/// an address pass origins on. Constants, arithmetic and new arrays have none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Flow {
    /// The loads, stores and calls, in the order of the code.
    pub steps: Vec<Step>,
    /// What the method returns.
    pub returned: Vec<Origin>,
    /// The operands of conditional branches and comparisons.
    pub tested: Vec<Origin>,
    /// The strings that it loads, where they were asked for.
    pub literals: Vec<String>,
    /// The methods whose address it takes, as for a delegate. Virtual ones are left out.
    pub pointers: Vec<Pointer>,
    /// Whether it calls through a function pointer, which is no step.
    pub calls_pointer: bool,
    /// The offsets of the code whose exceptions it may catch.
    pub tried: Vec<std::ops::Range<u32>>,
}

impl Flow {
    /// The methods that it calls, in the order of the code.
    pub fn callees(&self) -> impl Iterator<Item = &MethodRef> {
        self.steps.iter().filter_map(Step::call).map(|(method, _)| method)
    }
}

/// The address of a method, as code takes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pointer {
    /// The method.
    pub method: MethodRef,
    /// The index of the next step, which usually makes a delegate of it.
    pub step: u32,
}

/// One instruction that loads, stores or calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// The offset of the instruction, or of its first prefix.
    pub offset: u32,
    /// The offset of the next instruction.
    pub next: u32,
    /// What it does.
    pub action: Action,
}

impl Step {
    /// The method and the arguments, if this is a call.
    pub fn call(&self) -> Option<(&MethodRef, &[Vec<Origin>])> {
        if let Action::Call { method, arguments, .. } = &self.action { Some((method, arguments)) } else { None }
    }
}

/// What a step does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Reads a field, or takes its address.
    Load {
        /// The field.
        field: FieldRef,
        /// The object that holds it, which a static field lacks.
        object: Vec<Origin>,
        /// Whether the address is taken.
        by_address: bool,
    },
    /// Writes a field.
    Store {
        /// The field.
        field: FieldRef,
        /// The object that holds it, which a static field lacks.
        object: Vec<Origin>,
        /// What is written.
        value: Vec<Origin>,
    },
    /// Writes into an array or through an address.
    StoreInto {
        /// The array or the address.
        target: Vec<Origin>,
        /// What is written.
        value: Vec<Origin>,
    },
    /// Calls a method or a constructor.
    Call {
        /// The method.
        method: MethodRef,
        /// The arguments, with `this` first unless the object is new.
        arguments: Vec<Vec<Origin>>,
        /// Whether the instruction is `callvirt`.
        is_virtual: bool,
        /// Whether the instruction is `newobj`.
        is_new: bool,
    },
}

/// Where a value may come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    /// The method's own object.
    This,
    /// A parameter, where 0 is the first that is declared.
    Argument(u16),
    /// The result of the step with this index.
    Step(u32),
    /// The literal with this index.
    Literal(u32),
}

/// A field that code names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FieldRef {
    /// The stable name of the definition of the type that holds it.
    pub owner: Name,
    /// The stable name.
    pub name: Name,
    /// The name of its type's definition, as in [`Field`](super::Field).
    pub type_name: Name,
    /// Whether the instruction is one for static fields.
    pub is_static: bool,
}

/// A method that code names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MethodRef {
    /// The stable name of the definition of the type that holds it.
    pub owner: Name,
    /// The owner with its type arguments, as text. Where literals were asked for, the method's own follow.
    pub instance: Name,
    /// The name in the metadata.
    pub name: Name,
    /// The signature, as in [`Method`](super::Method).
    pub signature: Name,
    /// Whether it is an instance method.
    pub has_this: bool,
    /// The name of the definition of the type that it returns, unless that is `void`.
    pub returns: Option<Name>,
}
