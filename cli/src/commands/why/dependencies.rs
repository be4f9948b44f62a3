//! Lists the dependencies of a test's last pass: first what it used itself, and then what it inherited.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use ekstazi_core::model::{Key, Kind, Origin};

/// How many dependencies of one kind are shown without `-v`.
const SHOWN_KEYS: usize = 20;

/// How many origins are shown without `-v`, and how many keys of each.
const SHOWN_ORIGINS: usize = 10;
const SHOWN_INHERITED_KEYS: usize = 5;

/// The lines for these keys. `origins` has the inherited ones, and is `None` if they are not known.
pub fn lines<'a>(
    keys: impl Iterator<Item = &'a Key>,
    origins: Option<&BTreeMap<&Key, &Origin>>,
    verbose: bool,
) -> Vec<String> {
    let mut own: BTreeMap<(u8, &str), BTreeSet<String>> = BTreeMap::new();
    let mut inherited: BTreeMap<&Origin, BTreeSet<(u8, String)>> = BTreeMap::new();
    for key in keys.filter(|key| key.kind != Kind::Declared) {
        match origins.and_then(|origins| origins.get(key)) {
            Some(origin) => inherited.entry(origin).or_default().insert((heading(key.kind).0, key.to_string())),
            None => own.entry(heading(key.kind)).or_default().insert(key.to_string()),
        };
    }
    let mut lines = Vec::new();
    if own.is_empty() && inherited.is_empty() {
        lines.push("  It has no record, so its dependencies are not known.".to_owned());
    } else if origins.is_none() {
        lines.push("  This store does not know which of these it inherited from other tests.".to_owned());
    }
    let limit = |most: usize| if verbose { usize::MAX } else { most };
    for ((_, heading), keys) in own {
        lines.extend(section(heading, keys.into_iter().collect(), limit(SHOWN_KEYS)));
    }
    let mut inherited = Vec::from_iter(inherited);
    inherited.sort_by_key(|(_, keys)| Reverse(keys.len()));
    let hidden = inherited.len().saturating_sub(limit(SHOWN_ORIGINS));
    for (origin, keys) in inherited.into_iter().take(limit(SHOWN_ORIGINS)) {
        let keys = keys.into_iter().map(|(_, key)| key).collect();
        lines.extend(section(&origin.to_string(), keys, limit(SHOWN_INHERITED_KEYS)));
    }
    lines.extend((hidden > 0).then(|| format!("  inherited in {hidden} more ways; -v shows all")));
    lines
}

fn section(heading: &str, keys: Vec<String>, most: usize) -> Vec<String> {
    let mut lines = vec![format!("  {heading} ({})", keys.len())];
    lines.extend(keys.iter().take(most).map(|key| format!("    {key}")));
    lines.extend((most < keys.len()).then(|| format!("    and {} more; -v shows all", keys.len() - most)));
    lines
}

/// The heading under which a kind of dependency is shown, and that heading's position.
fn heading(kind: Kind) -> (u8, &'static str) {
    match kind {
        Kind::Outside => (0, "processes and servers"),
        Kind::Code | Kind::Module => (1, "code"),
        Kind::Index => (2, "types"),
        kind if kind.is_code() => (2, "types"),
        kind if kind.is_path() => (3, "files"),
        Kind::Resource | Kind::ParsedResource | Kind::ResourcePresence | Kind::ResourceListing | Kind::Stamp => {
            (4, "resources")
        }
        Kind::Variable | Kind::Variables | Kind::Property | Kind::Properties => (5, "variables and properties"),
        Kind::Library | Kind::LibraryEntry => (6, "libraries"),
        _ => (7, "global inputs"),
    }
}
