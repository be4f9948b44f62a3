//! Stable names for anonymous and local classes, which do not change when another method gains such a class.

use rustc_hash::{FxHashMap, FxHashSet};

use super::access::SYNTHETIC;
use super::attribute::{self, Kind};
use super::descriptor;
use super::structure::ClassFile;

/// Longer names are left as they are, which bounds the growth of names that contain each other.
pub(super) const NAME_LIMIT: usize = 1024;

/// Whether a name holds a number from the compiler, as `Foo$1` and `Foo$1Local` do.
pub fn is_numbered(name: &str) -> bool {
    has_digit_after(name, [b'$'; 2])
}

#[inline]
pub(super) fn has_digit_after(text: &str, [one, other]: [u8; 2]) -> bool {
    // Without an early exit the compiler can test many bytes at once.
    let bytes = text.as_bytes();
    let pairs = bytes.iter().zip(bytes.get(1..).unwrap_or_default());
    pairs.fold(false, |found, (&byte, next)| found | (((byte == one) | (byte == other)) & next.is_ascii_digit()))
}

/// The stable, dotted name of each numbered class that can have one, by internal name.
pub(super) fn rename(classes: &[&ClassFile], all_names: impl Iterator<Item = String>) -> FxHashMap<String, String> {
    let mut numbered: Vec<_> = classes.iter().filter(|class| is_numbered(class.name())).collect();
    if numbered.is_empty() {
        return FxHashMap::default();
    }
    // An outer class comes before those inside it, and Foo$9 before Foo$10.
    numbered.sort_by_key(|class| (class.name().len(), class.name()));
    let mut taken: FxHashSet<String> = all_names.collect();
    let mut counts: FxHashMap<(String, &str), usize> = FxHashMap::default();
    let mut renamed: FxHashMap<String, String> = FxHashMap::default();
    for class in numbered {
        let name = class.name();
        let stable = match Origin::of(class) {
            Some(Origin { outer, place, simple_name }) => {
                let outer = renamed.get(outer).cloned().unwrap_or_else(|| outer.replace('/', "."));
                let prefix = format!("{outer}${place}");
                let ordinal = counts.entry((prefix.clone(), simple_name)).and_modify(|count| *count += 1).or_insert(1);
                Some(format!("{prefix}${ordinal}{simple_name}"))
            }
            // A member of a numbered class follows that class.
            None => name.rsplit_once('$').and_then(|(outer, own)| Some(format!("{}${own}", renamed.get(outer)?))),
        };
        if let Some(stable) = stable.filter(|stable| stable.len() <= NAME_LIMIT && taken.insert(stable.clone())) {
            renamed.insert(name.to_owned(), stable);
        }
    }
    renamed
}

/// Where a class is declared.
struct Origin<'c> {
    outer: &'c str,
    place: String,
    simple_name: &'c str,
}

impl<'c> Origin<'c> {
    fn of(class: &'c ClassFile) -> Option<Self> {
        let (outer, method) = attribute::find(&class.attributes, Kind::EnclosingMethod)?.enclosing_method().ok()?;
        let outer = class.pool.class(outer).ok()?;
        let suffix = class.name().strip_prefix(outer)?.strip_prefix('$')?;
        // javac writes `1Local`, and kotlinc `method$1` or `method$Local`.
        let simple_name = match suffix.rsplit_once('$') {
            Some((_, last)) => last,
            None => suffix,
        };
        let place = match class.pool.name_and_type(method) {
            // The name of a lambda's body holds a number, and its parameters are what it captures.
            Ok((name, _)) if is_numbered(name) => {
                descriptor::printable(name.replace(|letter: char| letter.is_ascii_digit(), ""))
            }
            Ok((name, descriptor)) => {
                descriptor::label(name, descriptor, |class| is_numbered(class).then_some("local"))
            }
            Err(_) if class.access & SYNTHETIC != 0 => "<synthetic>".to_owned(),
            Err(_) => "<initialiser>".to_owned(),
        };
        Some(Self { outer, place, simple_name: simple_name.trim_start_matches(|letter: char| letter.is_ascii_digit()) })
    }
}
