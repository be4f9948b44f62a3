//! What is known of the JDK's and of common libraries' types, without reading them.

use ekstazi_formats::classfile::{Annotation, Call, Class, Method};

/// Whether instances of this JDK or library type cannot keep anything that a test has computed.
pub(super) fn is_immutable(name: &str) -> bool {
    const PACKAGES: [&str; 5] =
        ["java/time/", "java/math/", "java/lang/reflect/", "java/lang/invoke/", "java/util/concurrent/locks/"];
    const TYPES: [&str; 14] = [
        "java/io/File",
        "java/lang/Class",
        "java/lang/String",
        "java/net/URI",
        "java/net/URL",
        "java/nio/charset/Charset",
        "java/nio/file/Path",
        "java/util/Comparator",
        "java/util/Locale",
        "java/util/UUID",
        "java/util/concurrent/TimeUnit",
        "java/util/logging/Level",
        "java/util/regex/Pattern",
        "kotlin/text/Regex",
    ];
    let is_logger = name.ends_with("Logger") || name.ends_with("/logging/Log");
    is_logger || is_box(name) || TYPES.contains(&name) || PACKAGES.iter().any(|package| name.starts_with(package))
}

/// Whether a class of the project can extend this one and gain no state from it.
pub(super) fn is_stateless_base(name: &str) -> bool {
    matches!(name, "java/lang/Object" | "java/lang/Enum" | "java/lang/Record")
}

/// Whether this is one of the JDK's or Guava's plain collections.
pub(super) fn is_collection(name: &str) -> bool {
    let is_named_so = ["List", "Set", "Map", "Collection"].iter().any(|ending| name.ends_with(ending));
    is_named_so && (name.starts_with("java/util/") || name.starts_with("com/google/common/collect/"))
}

/// Whether this method of a collection changes nothing and returns no element.
pub(super) fn only_asks(method: &str) -> bool {
    matches!(method, "size" | "isEmpty" | "contains" | "containsKey" | "containsValue" | "containsAll" | "indexOf")
}

/// Whether this method of a collection or an array adds nothing, although it exposes elements.
pub(super) fn only_reads(method: &str) -> bool {
    matches!(
        method,
        "get"
            | "getOrDefault"
            | "iterator"
            | "stream"
            | "forEach"
            | "keySet"
            | "values"
            | "toArray"
            | "clone"
            | "toString"
    )
}

/// Whether this static method gives a collection to which nothing can be added.
pub(super) fn freezes(owner: &str, method: &str) -> bool {
    match owner {
        "java/util/Collections" => ["unmodifiable", "empty", "singleton"].iter().any(|start| method.starts_with(start)),
        "java/util/List" | "java/util/Set" | "java/util/Map" => matches!(method, "of" | "copyOf" | "ofEntries"),
        _ => owner.starts_with("com/google/common/collect/Immutable") && matches!(method, "of" | "copyOf"),
    }
}

/// Whether code can write a field by its name through this type.
pub(super) fn reaches_fields(name: &str) -> bool {
    ["/VarHandle", "FieldUpdater", "/Unsafe"].iter().any(|ending| name.ends_with(ending))
}

/// Whether this method neither changes an array or a collection that it is given, nor keeps a reference to it.
pub(super) fn only_copies(owner: &str, method: &str) -> bool {
    match owner {
        "java/util/Arrays" => {
            matches!(method, "binarySearch" | "equals" | "copyOf" | "copyOfRange" | "hashCode" | "toString" | "stream")
        }
        "java/lang/String" => matches!(method, "<init>" | "valueOf" | "join"),
        "java/lang/StringBuilder" => method == "append",
        _ => {
            is_collection(owner)
                && matches!(
                    method,
                    "<init>" | "addAll" | "putAll" | "containsAll" | "removeAll" | "retainAll" | "copyOf"
                )
        }
    }
}

/// Whether calling this method on a field of this type may compute a value and keep it.
pub(super) fn fills_on_demand(field_type: &str, method: &str) -> bool {
    let is_lazy_value = ["Lazy", "Supplier", "Cache", "ThreadLocal", "ClassValue", "Provider"]
        .iter()
        .any(|word| field_type.contains(word));
    matches!(method, "computeIfAbsent" | "putIfAbsent" | "compute" | "compareAndSet" | "updateAndGet")
        || (is_lazy_value && method.starts_with("get"))
}

/// Whether a call can neither call back into the project nor read an input.
pub(super) fn is_inert(call: &Call) -> bool {
    let parameters = call.descriptor.split(')').next().unwrap_or_default();
    let owner = &*call.owner;
    let only_looks = matches!(
        (owner, &*call.name),
        ("java/lang/String", "equals") | ("java/lang/Class", "isInstance" | "cast") | ("java/lang/System", "arraycopy")
    );
    let is_plain = match owner {
        "java/lang/String" | "java/lang/StringBuilder" | "java/lang/Math" => true,
        _ if &*call.name == "<init>" => {
            is_stateless_base(owner)
                || is_collection(owner)
                || (owner.starts_with("java/lang/") && owner.ends_with("Exception"))
        }
        // `Integer.getInteger` and similar methods read a system property.
        _ => is_box(owner) && !call.name.starts_with("get"),
    };
    only_looks || (is_plain && !parameters.replace("Ljava/lang/String;", "").contains('L'))
}

/// Whether code that names this type uses a library other than the JDK and the test framework.
pub(crate) fn is_library(name: &str) -> bool {
    const OWN: [&str; 9] = [
        "java/",
        "jdk/",
        "sun/",
        "org/junit/",
        "junit/",
        "org/testng/",
        "org/opentest4j/",
        "org/hamcrest/",
        "org/apiguardian/",
    ];
    !OWN.iter().any(|package| name.starts_with(package))
}

/// Whether this type, which is not the project's, may belong to something that keeps state from one test to the next.
/// That is any type but the JDK's values and collections, the languages' runtimes, and the tools for writing tests.
pub(super) fn may_keep_state(name: &str) -> bool {
    const PLAIN: [&str; 19] = [
        "[",
        "io/mockk/",
        "java/io/",
        "java/lang/",
        "java/nio/",
        "java/text/",
        "java/util/",
        "javax/annotation/",
        "groovy/lang/",
        "kotlin/",
        "scala/",
        "org/assertj/",
        "org/codehaus/groovy/",
        "org/easymock/",
        "org/jetbrains/annotations/",
        "org/jspecify/",
        "org/mockito/",
        "org/w3c/",
        "org/xml/",
    ];
    // The JDK finds these by itself, or asks them once.
    const KEEPING: [&str; 6] = [
        "/spi/",
        "ResourceBundle",
        "java/util/logging/",
        "java/util/prefs/",
        "java/lang/ClassValue",
        "java/nio/charset/Charset",
    ];
    let is_plain = PLAIN.iter().any(|start| name.starts_with(start));
    let is_jdks = name.starts_with("java/");
    match is_jdks && KEEPING.iter().any(|part| name.contains(part)) {
        true => !name.ends_with("Logger"),
        false => (is_jdks || is_library(name)) && !is_plain && !is_immutable(name) && !name.ends_with("Exception"),
    }
}

/// Whether this method reads or sets a system property, which can keep a value like any static field.
pub(super) fn uses_property(owner: &str, method: &str) -> bool {
    owner == "java/lang/System" && method.ends_with("etProperty")
}

/// Whether a method with this descriptor gets one of the JDK's functions that have a result.
pub(super) fn takes_function(descriptor: &str) -> bool {
    let parameters = descriptor.split(')').next().unwrap_or_default();
    ["Supplier;", "Function;", "/Callable;"].iter().any(|ending| parameters.contains(ending))
}

/// Whether one of these annotations may make a library act on what it marks.
pub(crate) fn is_for_library(annotations: &[Annotation]) -> bool {
    let is_acting = |name: &str| may_keep_state(name) || name.ends_with("/PostConstruct");
    annotations.iter().any(|annotation| is_acting(&annotation.type_name))
}

/// Whether the name of one of these annotations says that a library keeps a method's results.
pub(super) fn asks_for_caching(annotations: &[Annotation]) -> bool {
    let endings = ["Cache", "Cached", "Cacheable", "CacheResult", "Memoize", "Memoized", "Memoizable"];
    annotations.iter().any(|annotation| endings.iter().any(|ending| annotation.type_name.ends_with(ending)))
}

/// Whether a container may call a method to set an instance up.
pub(super) fn sets_up(method: &Method) -> bool {
    let is_hook = |name: &str| ["Inject", "Autowired", "PostConstruct"].iter().any(|ending| name.ends_with(ending));
    method.annotations.iter().any(|annotation| is_hook(&annotation.type_name))
}

/// Whether an annotation on a class, its fields or its methods may make a library act.
pub(crate) fn has_library_annotation(class: &Class) -> bool {
    let members = class.fields.iter().map(|it| &it.annotations).chain(class.methods.iter().map(|it| &it.annotations));
    members.chain([&class.annotations]).any(|annotations| is_for_library(annotations))
}

/// Whether this is the type through which a Jupiter extension keeps things between test classes.
pub(super) fn is_extension_context(name: &str) -> bool {
    name.starts_with("org/junit/jupiter/api/extension/ExtensionContext")
}

fn is_box(name: &str) -> bool {
    let simple = name.strip_prefix("java/lang/");
    matches!(simple, Some("Boolean" | "Byte" | "Character" | "Short" | "Integer" | "Long" | "Float" | "Double"))
}
