//! How the compilers of C# and F# name what they generate.

use std::borrow::Cow;

/// The length of the digest of a path in the name of a `file` type.
const PATH_DIGEST: usize = 64;
const ACCESS: u32 = 0x07;
const PUBLIC: u32 = 0x06;

/// Whether the compiler made up the type of this name.
pub(super) fn is_generated_type(name: &str) -> bool {
    let is_bracketed = name.starts_with('<') && name != "<Module>" && matches!(without_path(name), Cow::Borrowed(_));
    is_bracketed || name.starts_with("_Closure$__") || name.starts_with("VB$") || numbered_type(name).is_some()
}

/// Whether the type only gathers what unrelated methods need.
pub(super) fn is_container(name: &str) -> bool {
    name == "<>c" || name == "<>O" || name.starts_with("<PrivateImplementationDetails")
}

/// What a type is, if it serves one method and has a number that shifts.
pub(super) fn numbered_type(name: &str) -> Option<&str> {
    let Some(kind) = after_brackets(name) else {
        let is_data = name.strip_prefix('T').is_some_and(starts_with_digit) && name.ends_with("Bytes@");
        return if is_data { Some("data") } else { before_line(name) };
    };
    let is = |prefix: &str| kind.strip_prefix(prefix).is_some_and(starts_with_digit);
    let kinds = [
        ("c__DisplayClass", "closure"),
        ("c__", "lambdas"),
        ("d__", "state"),
        ("o__", "sites"),
        ("O__", "delegates"),
        ("f__AnonymousDelegate", "delegate"),
    ];
    // The state machine of a lambda or a local function has that method's number in its brackets.
    let is_inner_state = kind == "d" || kind.starts_with("d`");
    kinds.into_iter().find(|(prefix, _)| is(prefix)).map(|(_, word)| word).or(is_inner_state.then_some("state"))
}

/// What a method is, if it serves another and has a number that shifts. A local function goes by its own name.
pub(super) fn numbered_method(name: &str, flags: u32) -> Option<&str> {
    match after_brackets(name) {
        Some(kind) if kind.starts_with("b__") => Some("lambda"),
        Some(kind) if kind.starts_with("n__") => Some("base"),
        // F# puts an inlined function into a method of its own where it does not optimise.
        Some(kind) if kind.starts_with("__debug@") => Some("inlined"),
        Some(kind) => Some(kind.strip_prefix("g__")?.split_once('|')?.0),
        // F# also numbers a function that the programmer named with an `@`, which may be a test.
        None => before_line(name).filter(|_| flags & ACCESS != PUBLIC),
    }
}

/// What a field is, if it serves one method and has a number that shifts.
pub(super) fn numbered_field(name: &str) -> Option<&str> {
    let is_data = name.strip_prefix("field").is_some_and(starts_with_digit) && name.ends_with('@');
    if is_data { Some("data") } else { name.starts_with("<>9__").then_some("cache") }
}

pub(super) fn is_anonymous_type(name: &str) -> bool {
    name.starts_with("<>f__AnonymousType")
}

/// The method whose delegate a field such as `<0>__Parse` caches.
pub(super) fn cached_method(name: &str) -> Option<&str> {
    let (number, method) = name.strip_prefix('<')?.split_once(">__")?;
    number.parse::<u32>().is_ok().then_some(method)
}

/// What precedes the line in a name of F#, such as `total@42-1` or `Pipe #1 stage #2 at line 42@42`.
pub(super) fn before_line(name: &str) -> Option<&str> {
    let (stem, line) = name.rsplit_once('@')?;
    let is_line = line.trim_end_matches('T').split('-').all(|number| number.parse::<u32>().is_ok());
    is_line.then(|| stem.split_once(" at line ").map_or(stem, |(stem, _)| stem))
}

/// The name without the digests in the names of `file` types, such as `<Tax>F0A1…__Rate`.
pub(super) fn without_path(name: &str) -> Cow<'_, str> {
    let (mut kept, mut rest) = (String::new(), name);
    while let Some(start) = rest.match_indices(">F").map(|(at, _)| at + 2).find(|&at| starts_with_digest(&rest[at..])) {
        kept.push_str(&rest[..start]);
        rest = &rest[start + PATH_DIGEST..];
    }
    if kept.is_empty() { name.into() } else { (kept + rest).into() }
}

fn starts_with_digest(text: &str) -> bool {
    let parts = text.as_bytes().split_at_checked(PATH_DIGEST);
    parts.is_some_and(|(digest, rest)| digest.iter().all(u8::is_ascii_hexdigit) && rest.starts_with(b"__"))
}

fn after_brackets(name: &str) -> Option<&str> {
    Some(name.strip_prefix('<')?.rsplit_once('>')?.1)
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit())
}
