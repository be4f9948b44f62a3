//! Guesses from its name what a library's method does to the object that it is called on.

use ekstazi_formats::assembly::MethodRef;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It keeps nothing that a test could have made.
    None,
    /// It keeps its last argument.
    Stores,
    /// It may call the project's code or read an input, and keep the result.
    FillsOnDemand,
    /// The library is unknown, so the method may fill on demand.
    Unknown,
}

/// The prefixes of the methods that add to a collection or set a value.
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

/// The prefixes of the base library's types that keep no shared state: their `Add` returns a new value, or each test
/// has a value of its own.
const STATELESS: [&str; 9] = [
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

/// The prefixes of the types of assertions, which only read what they are given.
const ASSERTIONS: [&str; 7] = [
    "NUnit.Framework.Assert",
    "NUnit.Framework.Legacy.",
    "NUnit.Framework.Is",
    "Xunit.Assert",
    "Microsoft.VisualStudio.TestTools.UnitTesting.Assert",
    "FluentAssertions.",
    "Shouldly.",
];

/// The prefixes of the base library's types whose objects cache their results.
const CACHING: [&str; 7] = [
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
        _ if starts_with_any(owner, &ASSERTIONS) => Effect::None,
        _ if starts_with_any(owner, &STATELESS) && !owner.ends_with("+Builder") => Effect::None,
        _ if method.has_this && starts_with_any(name, &ADDERS) => Effect::Stores,
        _ if is_array(owner) || (owner.starts_with("System.") && !starts_with_any(owner, &CACHING)) => Effect::None,
        _ => Effect::Unknown,
    }
}

/// Whether this type, which is not the project's, may belong to something that keeps state from one test to the next.
/// That is any type but the base library's values and collections, and the tools for writing tests.
pub fn may_keep_state(name: &str) -> bool {
    const PLAIN: [&str; 28] = [
        "!",
        "System.Buffers.",
        "System.CodeDom.",
        "System.Collections.",
        "System.Diagnostics.",
        "System.Dynamic.",
        "System.Globalization.",
        "System.IO.",
        "System.Linq.",
        "System.Numerics.",
        "System.Reflection.",
        "System.Runtime.CompilerServices.",
        "System.Resources.",
        "System.Runtime.ExceptionServices.",
        "System.Runtime.InteropServices.",
        "System.Text.Encod",
        "System.Text.RegularExpressions.",
        "System.Text.String",
        "System.Threading.",
        "Microsoft.CSharp.",
        "Microsoft.Extensions.Logging.",
        "Microsoft.VisualStudio.TestTools.",
        "NUnit.",
        "Xunit.",
        "Moq.",
        "NSubstitute.",
        "FluentAssertions.",
        "Shouldly.",
    ];
    let is_core = name.strip_prefix("System.").is_some_and(|rest| !rest.contains('.') && rest != "IServiceProvider");
    let is_plain =
        PLAIN.iter().any(|it| name.starts_with(it)) || ["Exception", "Logger"].iter().any(|it| name.ends_with(it));
    name.contains('.') && !is_core && !is_plain && !is_array(name)
}

/// The elements of an array with several dimensions are read and written by calls, whose owner is the array's type.
pub fn is_array(name: &str) -> bool {
    name.ends_with(']')
}

/// Whether this is one of the base library's interfaces for comparing and formatting values, and `method` implements it.
pub fn declares(interface: &str, method: &str) -> bool {
    // An explicit implementation has its interface's name before its own.
    let (interface, method) = (interface.split(['`', '<']).next(), method.rsplit('.').next());
    matches!(
        interface.zip(method),
        Some(
            ("System.IEquatable", "Equals") | ("System.IComparable", "CompareTo") | ("System.IFormattable", "ToString")
        )
    )
}

/// Whether a method reads or sets a named value of the process, which can keep a result like any static field.
pub fn uses_process_data(method: &MethodRef) -> bool {
    matches!(&*method.owner, "System.AppDomain" | "System.AppContext" | "System.Environment")
        && ["etData", "etSwitch", "etEnvironmentVariable"].iter().any(|ending| method.name.ends_with(ending))
}

/// Whether a method starts a thread.
pub fn starts_thread(method: &MethodRef) -> bool {
    (&*method.owner, &*method.name) == ("System.Threading.Thread", "Start")
}

/// Whether a method has a function run beside its caller.
pub fn schedules_work(method: &MethodRef) -> bool {
    let Some(owner) = method.owner.strip_prefix("System.") else { return false };
    let takes_function = ["Func`", "System.Action", "Callback"].iter().any(|it| method.signature.contains(it));
    let is_scheduler =
        ["Threading.Tasks.Task", "Threading.Timer", "Threading.ThreadPool"].iter().any(|it| owner.starts_with(it));
    starts_thread(method) || owner == "Timers.Timer" || (is_scheduler && takes_function)
}

/// Whether a type of the base library is a lock, a signal or a queue between threads.
pub fn synchronises(name: &str) -> bool {
    let is_of_one_flow = ["Tasks.Task", "Tasks.ValueTask", "Cancellation", "AsyncLocal", "ThreadLocal"]
        .iter()
        .any(|it| name.contains(it));
    (name.starts_with("System.Threading.") && !is_of_one_flow) || name.starts_with("System.Collections.Concurrent.")
}

/// Whether a field of this type can hold a job: it is no plain value or service of the base library.
pub fn can_hold_jobs(name: &str) -> bool {
    let holders = ["Collections.", "Action", "Func", "EventHandler", "Object"];
    name.strip_prefix("System.").is_none_or(|rest| holders.iter().any(|it| rest.starts_with(it)))
}

/// Whether a method only counts or reads through the address that it is given.
pub fn leaves_address_alone(method: &MethodRef) -> bool {
    method.owner.starts_with("System.Threading.") && matches!(&*method.name, "Increment" | "Decrement" | "Add" | "Read")
}

/// Whether a value of this type, such as a task, may be stored before the work that computes it has finished.
pub fn is_pending(type_text: &str) -> bool {
    ["Tasks.Task", "Tasks.ValueTask", "AsyncLazy"].iter().any(|name| type_text.contains(name))
}
