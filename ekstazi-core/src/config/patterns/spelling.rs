//! Gives path patterns one spelling. They are globs and not paths, so the functions for paths do not apply.

use std::path::Path;

use ekstazi_base::{exact_text, expand_home};

const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];

/// Rejects a pattern that cannot be valid in any project.
pub(super) fn check(written: &str) -> Result<(), String> {
    match written.trim() {
        "" => Err("an empty pattern matches nothing; remove it, or write \"**\" for every file".to_owned()),
        text if text.starts_with('!') => Err(negation_error(text)),
        text => expand_home(text).map(drop),
    }
}

pub(super) fn negation_error(text: &str) -> String {
    format!("`{text}`: patterns cannot be negated; remove it, and list only what should match")
}

/// Replaces each `\` by `/`, unless it escapes a bracket, a brace or a space.
pub(super) fn slashed(text: &str) -> String {
    let escapes = |at: usize| text[at + 1..].starts_with(['[', ']', '{', '}', ' ']);
    text.char_indices().map(|(at, letter)| if letter == '\\' && !escapes(at) { '/' } else { letter }).collect()
}

/// The pattern without `.` and doubled or final slashes, with `..` only at its start, and `~` for the home folder.
pub(super) fn tidy(text: &str) -> String {
    let mut parts: Vec<String> = Vec::new();
    for (index, part) in text.split('/').enumerate().filter(|(_, part)| !["", "."].contains(part)) {
        match part.strip_prefix("**") {
            _ if index == 0 && expand_home(part).is_ok_and(|it| it.is_absolute()) => parts.push("~".to_owned()),
            _ if part == ".." && parts.last().is_some_and(|last| !["..", "~", "**"].contains(&last.as_str())) => {
                parts.pop();
            }
            // `**` crosses folders only as a whole component, so `**.sql` becomes `**/*.sql`.
            Some(rest) if !rest.is_empty() => parts.extend(["**".to_owned(), format!("*{rest}")]),
            _ => parts.push(part.to_owned()),
        }
    }
    match parts.join("/") {
        whole if whole.is_empty() => "**".to_owned(),
        rest if text.starts_with('/') => format!("/{rest}"),
        rest => rest,
    }
}

/// Whether a part of a pattern matches more than its own text.
pub(super) fn has_wildcard(part: &str) -> bool {
    part.contains(WILDCARDS) && !is_alias(part)
}

/// Whether a component is an adapter's alias for a folder, such as `${repository}`.
pub(super) fn is_alias(part: &str) -> bool {
    part.starts_with("${") && part.ends_with('}')
}

/// The parts of a pattern before its first wildcard.
pub(super) fn fixed_start(text: &str) -> String {
    text.split('/').take_while(|part| !has_wildcard(part)).collect::<Vec<_>>().join("/")
}

/// Makes a pattern relative to the root, if it points into the project by an absolute path, from `~`, or through `..`.
pub(super) fn inside(text: &str, root: &Path) -> Option<String> {
    let path = root.join(expand_home(text).ok()?);
    let way_in = path.ancestors().find(|folder| dunce::canonicalize(folder).is_ok_and(|real| real == root))?;
    Some(tidy(&exact_text::slashed(path.strip_prefix(way_in).ok()?))).filter(|rest| !rest.starts_with("../"))
}

/// Makes a pattern absolute, if it starts outside the project.
pub(super) fn absolute(text: &str, root: &Path) -> Option<String> {
    let (start, rest) = match text.split_once('/').unwrap_or((text, "")) {
        ("~", rest) => (dirs::home_dir()?, rest),
        ("..", _) => {
            let steps = text.split('/').take_while(|part| *part == "..").count();
            (root.ancestors().nth(steps)?.to_owned(), text.splitn(steps + 1, '/').nth(steps).unwrap_or_default())
        }
        _ => return Path::new(text).is_absolute().then(|| text.to_owned()),
    };
    let start = globset::escape(&exact_text::slashed(&start));
    Some(format!("{}/{rest}", start.trim_end_matches('/')).trim_end_matches('/').to_owned())
}
