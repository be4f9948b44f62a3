//! The names of types in the values of attributes, such as ``List`1[[Shop.Tax, Shop, Version=1.0.0.0]]``.

use super::Name;
use super::part::Part;
use super::type_names::TypeNames;

/// Adds a type's name, with stable names for the module's own types and without the versions of assemblies.
pub(super) fn add(part: &mut Part, names: &TypeNames, text: &str) {
    // One entry for each open bracket: whether it holds a list of type arguments, and not one qualified type.
    let mut lists = Vec::new();
    let (mut rest, mut expects_type) = (text, true);
    loop {
        let (word, delimiter) = next_word(&mut rest);
        if expects_type && !word.is_empty() {
            let is_qualified = delimiter == Some(',') && lists.last() != Some(&true);
            let name = names.defined_as(&word).cloned().unwrap_or_else(|| Name::from(word.as_str()));
            part.bytes(if is_qualified { word.as_str() } else { &*name });
            part.mention(&name);
        } else if !word.trim_start().starts_with("Version=") {
            part.bytes(&word);
        }
        let Some(delimiter) = delimiter else { return };
        part.number(delimiter.into());
        match delimiter {
            '[' => lists.push(!(expects_type && word.is_empty())),
            ']' => drop(lists.pop()),
            _ => {}
        }
        expects_type = delimiter == '[' || (delimiter == ',' && lists.last() == Some(&true));
    }
}

/// Takes the text up to the next delimiter without its escapes, and the delimiter.
fn next_word(rest: &mut &str) -> (String, Option<char>) {
    let (mut characters, mut word) = (rest.chars(), String::new());
    let delimiter = loop {
        match characters.next() {
            Some('\\') => word.extend(characters.next()),
            delimiter @ (Some('[' | ']' | ',' | '*' | '&') | None) => break delimiter,
            Some(character) => word.push(character),
        }
    };
    *rest = characters.as_str();
    (word, delimiter)
}
