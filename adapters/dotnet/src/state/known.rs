//! What a library's method may do to the object that it is called on, by its name.

use ekstazi_formats::assembly::MethodRef;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It keeps nothing that a test could have made.
    None,
    /// It keeps its last argument.
    Stores,
    /// It may call the project's code or read an input, and keep the result.
    FillsOnDemand,
    /// It belongs to a library of which nothing is known, and so may fill on demand.
    Unknown,
}

/// The starts of the names of the methods that add to a collection or to a holder.
const ADDERS: [&str; 15] = [
    "Add",
    "TryAdd",
    "GetOrAdd",
    "TryUpdate",
    "Insert",
    "Push",
    "Enqueue",
    "UnionWith",
    "Set",
    "TrySet",
    "Register",
    "Load",
    "ReadXml",
    "Import",
    "set_",
];

/// The starts of the names of the base library's types whose `Add` gives a new value, or whose value each test has for itself.
const HOLD_NOTHING: [&str; 9] = [
    "System.Date",
    "System.Time",
    "System.Decimal",
    "System.String",
    "System.Numerics.",
    "System.Linq.",
    "System.Reflection.",
    "System.Threading.AsyncLocal",
    "System.Collections.Immutable.Immutable",
];

/// The types of the base library whose objects remember what they have worked out.
const REMEMBER: [&str; 7] = [
    "System.IServiceProvider",
    "System.Text.Json.",
    "System.Xml.Serialization.",
    "System.Xml.Xsl.",
    "System.Runtime.Caching.",
    "System.Runtime.Serialization.",
    "System.ComponentModel.Composition.",
];

/// The effect on the first argument, which is `this` where the method has one.
pub fn effect(method: &MethodRef) -> Effect {
    let (owner, name) = (&*method.owner, &*method.name);
    let starts_with_any = |text: &str, starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
    let takes_function = method.signature.contains("Func`") || method.signature.contains("Callback");
    match (owner.split('`').next().unwrap_or(owner), name) {
        ("System.Lazy" | "System.Threading.ThreadLocal", "get_Value") | (_, "EnsureInitialized") => {
            Effect::FillsOnDemand
        }
        ("System.Runtime.CompilerServices.ConditionalWeakTable", "GetValue" | "GetOrCreateValue") => {
            Effect::FillsOnDemand
        }
        (_, "GetOrAdd" | "AddOrUpdate" | "GetOrCreate" | "GetOrCreateAsync") if takes_function => Effect::FillsOnDemand,
        ("System.Threading.Interlocked", "Exchange" | "CompareExchange") | ("System.Threading.Volatile", "Write") => {
            Effect::Stores
        }
        ("System.Collections.Immutable.ImmutableInterlocked", _) => Effect::Stores,
        ("System.Collections.Generic.CollectionExtensions", "TryAdd" | "AddRange") | ("System.Array", "Fill") => {
            Effect::Stores
        }
        _ if starts_with_any(owner, &HOLD_NOTHING) && !owner.ends_with("+Builder") => Effect::None,
        _ if method.has_this && starts_with_any(name, &ADDERS) => Effect::Stores,
        _ if owner.starts_with("System.") && !starts_with_any(owner, &REMEMBER) => Effect::None,
        _ => Effect::Unknown,
    }
}

/// Whether a method only counts or reads through the address that it is given.
pub fn leaves_address_alone(method: &MethodRef) -> bool {
    method.owner.starts_with("System.Threading.") && matches!(&*method.name, "Increment" | "Decrement" | "Add" | "Read")
}

/// Whether the work that makes a value of such a type may still go on once the value is there.
pub fn is_pending(type_text: &str) -> bool {
    ["Tasks.Task", "Tasks.ValueTask", "AsyncLazy"].iter().any(|name| type_text.contains(name))
}
