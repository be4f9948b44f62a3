//! Guesses from its name which code of the project a library's method can call.

use ekstazi_formats::assembly::MethodRef;

use super::known;

/// The code that can be called, other than by an instruction that names it. Each kind includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Callbacks {
    /// No method.
    None,
    /// The methods that format and compare values.
    OfValues,
    /// Virtual methods, and those whose address is taken.
    Indirect,
    /// Any method, as through reflection.
    Any,
}

/// The base library's types whose methods only move or compute what they are given.
const INERT: [&str; 5] = [
    "System.Math",
    "System.Threading.Monitor",
    "System.Threading.Interlocked",
    "System.Threading.Volatile",
    "System.Runtime.CompilerServices.Unsafe",
];

/// The base library's sequences, and their methods that neither compare nor format an element.
const SEQUENCES: [&str; 4] =
    ["System.Array", "System.Collections.Generic.List`1", "System.Span`1", "System.ReadOnlySpan`1"];
const MOVING: [&str; 12] = [
    "Add",
    "Clear",
    "Copy",
    "CopyTo",
    "Empty",
    "RemoveAt",
    "Resize",
    "Slice",
    "get_Count",
    "get_Item",
    "get_Length",
    "set_Item",
];

/// The base library's other types that hold no delegate and use no reflection, by the start of their names.
const PLAIN: [&str; 25] = [
    "System.Object",
    "System.String",
    "System.Char",
    "System.Boolean",
    "System.Byte",
    "System.Int",
    "System.UInt",
    "System.Double",
    "System.Decimal",
    "System.Numerics.",
    "System.DateTime",
    "System.TimeSpan",
    "System.Nullable",
    "System.ValueTuple",
    "System.Span",
    "System.ReadOnlySpan",
    "System.HashCode",
    "System.FormattableString",
    "System.Globalization.",
    "System.Text.StringBuilder",
    "System.Runtime.CompilerServices.DefaultInterpolatedStringHandler",
    "System.Runtime.CompilerServices.FormattableStringFactory",
    "System.Collections.Generic.List",
    "System.Collections.Generic.Dictionary",
    "System.Collections.Generic.HashSet",
];

/// The parts of the base library that call the project's code through reflection.
const REFLECTING: [&str; 10] = [
    "System.Activator",
    "System.ComponentModel.",
    "System.Data.",
    "System.IServiceProvider",
    "System.Linq.Expressions.",
    "System.Net.",
    "System.Runtime.CompilerServices.CallSite",
    "System.Runtime.Serialization.",
    "System.Text.Json.",
    "System.Xml.",
];

/// Parts of the names of reflection's methods that run code.
const RUNNING: [&str; 5] = ["InvokeMember", "CreateInstance", "etValue", "CustomAttribute", "Invoke"];

impl Callbacks {
    /// Those of a library's method.
    pub fn of(method: &MethodRef) -> Self {
        let (owner, name) = (&*method.owner, &*method.name);
        let is_among = |starts: &[&str]| starts.iter().any(|start| owner.starts_with(start));
        let takes_code = ["Func", "Action", "Predicate", "Comparison`", "Converter", "IEnumerable"];
        if known::is_array(owner) {
            Self::None
        } else if !owner.starts_with("System.") || is_among(&REFLECTING) || runs_by_reflection(method) {
            Self::Any
        } else if is_among(&INERT)
            || (SEQUENCES.contains(&owner) && MOVING.contains(&name))
            // An assertion that does not hold ends the test.
            || matches!((owner, name), ("System.Object", ".ctor") | ("System.Diagnostics.Debug", "Assert"))
        {
            Self::None
        } else if (owner.ends_with("Exception") && name == ".ctor")
            || (is_among(&PLAIN) && !takes_code.iter().any(|word| method.signature.contains(word)))
        {
            Self::OfValues
        } else {
            Self::Indirect
        }
    }

    /// The least kind that can call a method of this name.
    pub fn reaching(name: &str, is_virtual_or_pointed_to: bool) -> Self {
        // An explicit implementation has its interface's name before its own.
        match name.rsplit('.').next().unwrap_or(name) {
            "ToString" | "TryFormat" | "GetFormat" | "Equals" | "GetHashCode" | "CompareTo" | "Compare" => {
                Self::OfValues
            }
            _ if is_virtual_or_pointed_to => Self::Indirect,
            _ => Self::Any,
        }
    }
}

/// Whether a library's method runs code that its caller does not name.
pub fn runs_by_reflection(method: &MethodRef) -> bool {
    ["System.Reflection.", "System.Type", "System.Attribute"].iter().any(|start| method.owner.starts_with(start))
        && RUNNING.iter().any(|part| method.name.contains(part))
}

/// Whether a library's method makes a delegate of a method whose address no instruction takes.
pub fn makes_delegate(method: &MethodRef) -> bool {
    &*method.name == "CreateDelegate"
        || (&*method.name == "Compile" && method.owner.starts_with("System.Linq.Expressions."))
}
