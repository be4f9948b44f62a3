//! Decides whether a command line or a settings file is harmless. It is if each value in it is harmless under its own
//! name.

use serde_json::Value;

use super::harmless::{is_plain, is_simple, is_words};
use super::names;

const LONG_FLAGS: [&str; 6] = ["-client", "-enableassertions", "-esa", "-noverify", "-server", "-verbose"];

pub fn are_harmless(text: &str) -> bool {
    // The content of a settings file may still start with its byte order mark.
    let text = ekstazi_base::text::decode(text.as_bytes());
    let text = text.trim();
    match text.chars().next() {
        Some('{') => serde_json::from_str(text).is_ok_and(|json| json_is_harmless("", &json)),
        Some('<') => text.split('<').skip(1).all(tag_is_harmless),
        _ => words_are_harmless(text),
    }
}

/// A timeout, or a switch such as `UseTokens=false`, is no secret, whatever its name.
fn value_is_harmless(name: &str, value: &str) -> bool {
    let is_timeout = name.to_lowercase().ends_with("timeout") && value.trim().parse::<u32>().is_ok();
    is_timeout || ["", "true", "false"].contains(&value.trim()) || (!names::is_secret(name) && is_simple(name, value))
}

fn json_is_harmless(name: &str, json: &Value) -> bool {
    match json {
        Value::Object(members) => members.iter().all(|(name, member)| json_is_harmless(name, member)),
        Value::Array(items) => items.iter().all(|item| json_is_harmless(name, item)),
        Value::String(text) => value_is_harmless(name, text),
        other => value_is_harmless(name, &other.to_string()),
    }
}

/// Checks an XML tag, given without its `<`, and the text that follows the tag.
fn tag_is_harmless(piece: &str) -> bool {
    if piece.starts_with("!--") {
        return !piece.contains(['=', '@']);
    }
    let Some((tag, text)) = piece.split_once('>').filter(|(tag, _)| !tag.starts_with('!')) else { return false };
    let (element, attributes) = tag.split_once(char::is_whitespace).unwrap_or((tag, ""));
    let parts: Vec<&str> = attributes.split(['"', '\'']).collect();
    let attributes: Vec<_> =
        parts.chunks_exact(2).map(|it| (it[0].trim_matches([' ', '\t', '\r', '\n', '=']), it[1])).collect();
    let named = attributes.iter().find(|(name, _)| *name == "name").map_or(element, |(_, name)| name);
    let attribute_is_harmless = |&(name, value): &(&str, &str)| match name {
        "name" => is_plain(value),
        "value" => value_is_harmless(named, value),
        _ => value_is_harmless(name, value),
    };
    attributes.iter().all(attribute_is_harmless) && value_is_harmless(named, text)
}

fn words_are_harmless(text: &str) -> bool {
    // A NUL either starts an alias, or separates an option without dashes from its values. Aliases are set aside while
    // such options are rewritten as `--option value`.
    let text = text.replace("\0${", "\u{1}${").replace("\0~", "\u{1}~").replace(" = ", "=");
    let dashed =
        |line: &str| if line.contains('\0') { format!("--{}", line.replace('\0', " ")) } else { line.to_owned() };
    let text = text.lines().map(dashed).collect::<Vec<_>>().join(" ").replace('\u{1}', "\0");
    let mut flag = "";
    text.split_whitespace().all(|word| {
        if !word.starts_with('-') {
            return list_is_harmless(std::mem::take(&mut flag), word);
        }
        let (name, value) = word.split_once(['=', ':']).unwrap_or((word, ""));
        flag = if name == word { name } else { "" };
        match name.strip_prefix("-D") {
            Some(property) => value_is_harmless(property, value),
            // `-X` options tune the JVM.
            None if name.starts_with("-X") => !names::is_secret(word) && word.split('=').all(is_plain),
            // A longer word after one dash may be a letter with its value, as in `-pPASSWORD`.
            None if name == word && !name.starts_with("--") => name.len() <= 3 || LONG_FLAGS.contains(&name),
            None => is_words(name) && list_is_harmless(name, value),
        }
    })
}

/// Checks text such as `agent.jar=a=1,b=2`, in which each value belongs to the last name before it.
fn list_is_harmless<'a>(mut name: &'a str, list: &'a str) -> bool {
    list.split(',').all(|mut item| {
        while let Some((left, right)) = item.split_once('=') {
            if right.is_empty() || !(is_words(left) || value_is_harmless(name, left)) {
                return false;
            }
            (name, item) = (if left.contains('/') { "" } else { left }, right);
        }
        value_is_harmless(name, item)
    })
}
