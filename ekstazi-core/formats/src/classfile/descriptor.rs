//! Descriptors and generic signatures. Text that breaks their grammar is read as far as it goes.

use std::borrow::Cow;
use std::ops::Range;

/// No class has a longer name in practice, and the limit bounds the work of joining nested ones.
const JOINED_NAME_LIMIT: usize = 2048;

/// The classes that a descriptor names.
pub(super) fn classes_in(descriptor: &str) -> impl Iterator<Item = &str> {
    let mut rest = descriptor;
    std::iter::from_fn(move || {
        let start = rest.bytes().position(|byte| byte == b'L')? + 1;
        let (name, after) = rest[start..].split_once(';')?;
        rest = after;
        Some(name)
    })
}

/// Visits each class that a signature or a descriptor names, with the place of its last segment.
pub(super) fn visit_signature<'s>(signature: &'s str, mut visit: impl FnMut(&Cow<'s, str>, Range<usize>)) {
    let bytes = signature.as_bytes();
    let next = |from: usize, ends: &[u8]| {
        bytes[from..].iter().position(|byte| ends.contains(byte)).map_or(bytes.len(), |found| from + found)
    };
    let mut open: Vec<Cow<str>> = Vec::new();
    let (mut in_parameters, mut in_bound) = (signature.starts_with('<'), false);
    let mut at = usize::from(in_parameters);
    while let Some(&byte) = bytes.get(at) {
        at += 1;
        let between_bounds = in_parameters && !in_bound;
        match byte {
            b'>' if between_bounds => in_parameters = false,
            b':' if between_bounds => in_bound = bytes.get(at) != Some(&b':'),
            // The name of a type parameter may start with any letter, such as L.
            _ if between_bounds => at = next(at, b":"),
            b'L' | b'.' => {
                let place = at..next(at, b";<.");
                let segment = &signature[place.clone()];
                let outer = if byte == b'.' { open.pop().filter(|name| name.len() < JOINED_NAME_LIMIT) } else { None };
                let name = outer.map_or(Cow::Borrowed(segment), |outer| format!("{outer}${segment}").into());
                at = place.end;
                visit(&name, place);
                open.push(name);
            }
            b'T' => {
                at = next(at, b";") + 1;
                in_bound &= !open.is_empty();
            }
            b';' => {
                open.pop();
                in_bound &= !open.is_empty();
            }
            _ => {}
        }
    }
}

/// The descriptors of a method's parameters, and of its result.
pub(super) fn parameters_and_result(descriptor: &str) -> (impl Iterator<Item = &str>, &str) {
    let (parameters, result) = descriptor.rsplit_once(')').unwrap_or((descriptor, ""));
    let mut rest = parameters.strip_prefix('(').unwrap_or(parameters);
    let parameters = std::iter::from_fn(move || {
        let element = rest.bytes().position(|byte| byte != b'[')?;
        let end = if rest.as_bytes()[element] == b'L' { rest.find(';')? } else { element };
        let (parameter, after) = rest.split_at_checked(end + 1)?;
        rest = after;
        Some(parameter)
    });
    (parameters, result)
}

/// How many slots of the operand stack a value of this type takes.
pub(super) fn slots(descriptor: &str) -> usize {
    match descriptor {
        "V" => 0,
        "J" | "D" => 2,
        _ => 1,
    }
}

/// A method as people read it, such as `on(int,java.lang.String[])`.
pub(super) fn label<'r>(name: &str, descriptor: &str, renamed: impl Fn(&str) -> Option<&'r str>) -> String {
    let mut label = String::with_capacity(name.len() + descriptor.len() + 16);
    label.push_str(name);
    label.push('(');
    for (index, parameter) in parameters_and_result(descriptor).0.enumerate() {
        if index > 0 {
            label.push(',');
        }
        push_type(&mut label, parameter, &renamed);
    }
    label.push(')');
    printable(label)
}

/// Appends a type as the source spells it.
pub(super) fn push_type<'r>(text: &mut String, descriptor: &str, renamed: impl Fn(&str) -> Option<&'r str>) {
    let element = descriptor.trim_start_matches('[');
    match element {
        "B" => text.push_str("byte"),
        "C" => text.push_str("char"),
        "D" => text.push_str("double"),
        "F" => text.push_str("float"),
        "I" => text.push_str("int"),
        "J" => text.push_str("long"),
        "S" => text.push_str("short"),
        "V" => text.push_str("void"),
        "Z" => text.push_str("boolean"),
        _ => {
            let class = element.strip_prefix('L').unwrap_or(element).trim_end_matches(';');
            let class = renamed(class).unwrap_or(class);
            text.extend(class.chars().map(|letter| if letter == '/' { '.' } else { letter }));
        }
    }
    text.extend(std::iter::repeat_n("[]", descriptor.len() - element.len()));
}

/// Replaces the characters that keys and traces use as separators.
pub(super) fn printable(text: String) -> String {
    if text.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == b'#')) {
        text.replace(|letter| letter < ' ' || letter == '#', "_")
    } else {
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn type_variables_are_not_taken_for_classes() {
        let mut found = Vec::new();
        let signature = "<L:La/A;LIST::La/B<TL;>;:La/C;T:TL;>(TLIST;[La/D<+La/E;*>.In<TT;>;)V^La/F;";
        visit_signature(signature, |name, _| found.push(name.to_string()));
        assert_eq!(found, ["a/A", "a/B", "a/C", "a/D", "a/E", "a/D$In", "a/F"]);
    }

    #[test]
    fn a_label_reads_like_source_and_holds_no_separator() {
        assert_eq!(label("case #1\t", "(J[[La/L;Z)V", |_| None), "case _1_(long,a.L[][],boolean)");
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..Default::default()
        })]

        #[test]
        fn any_text_is_read_to_its_end(text in "[LT<>:;.()\\[éa]{0,24}") {
            visit_signature(&text, |_, place| assert!(text.get(place).is_some()));
            assert!(classes_in(&text).all(|name| !name.contains(';')));
            assert!(label("m", &text, |_| None).ends_with(')'));
        }
    }
}
