//! The edits of `edits.txt`, each in a namespace of its own, so that two compilations serve them all.

use std::collections::BTreeSet;

use ekstazi_formats::assembly::{Assembly, Type};

use crate::compiler::Sdk;

const USINGS: &str = "using System; using System.Collections.Generic; using System.Threading.Tasks;
    using System.Runtime.CompilerServices; using System.Runtime.InteropServices;\n";

struct Edit {
    title: &'static str,
    source: &'static str,
    changes: BTreeSet<String>,
}

pub fn edits_change_just_what_they_touch_in_debug_builds(sdk: &Sdk) {
    check(sdk, "-optimize-");
}

pub fn edits_change_just_what_they_touch_in_release_builds(sdk: &Sdk) {
    check(sdk, "-optimize+");
}

fn check(sdk: &Sdk, option: &str) {
    let edits: Vec<_> = include_str!("edits.txt").split("\n== ").skip(1).map(Edit::parse).collect();
    let wrap = |(number, edit): (usize, &Edit)| format!("namespace N{number} {{\n{}\n}}\n", edit.source);
    let source = USINGS.to_owned() + &edits.iter().enumerate().map(wrap).collect::<String>();
    let [old, new] = sides(&source).map(|source| sdk.csharp(&source, &[option]).read());
    let mut failures = Vec::new();
    for (number, edit) in edits.iter().enumerate() {
        let found = changes(&old, &new, &format!("N{number}."));
        if found != edit.changes {
            failures.push(format!("{}: expected {:?}, found {found:?}", edit.title, edit.changes));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert_ne!(old.whole, new.whole);
}

impl Edit {
    fn parse(text: &'static str) -> Self {
        let (title, rest) = text.split_once('\n').unwrap();
        let (source, changes) = rest.rsplit_once("\n=>").unwrap();
        let changes = changes.split(';').map(str::trim).filter(|change| !change.is_empty());
        Self { title, source, changes: changes.map(str::to_owned).collect() }
    }
}

/// The source before and after the edits that `«old¦new»` marks.
pub fn sides(source: &str) -> [String; 2] {
    [1, 2].map(|side| {
        let stretches = source.split(['«', '¦', '»']).enumerate();
        stretches.filter(|(place, _)| [0, side].contains(&(place % 3))).map(|(_, text)| text).collect()
    })
}

/// What differs in the types with this prefix that both assemblies have.
pub fn changes(old: &Assembly, new: &Assembly, prefix: &str) -> BTreeSet<String> {
    let mut changes = BTreeSet::new();
    for old in &old.types {
        let Some(name) = old.name.strip_prefix(prefix) else { continue };
        let Some(new) = new.types.iter().find(|new| new.name == old.name) else {
            changes.insert(format!("{name} is gone"));
            continue;
        };
        let found = type_changes(old, new);
        assert!(found.is_empty() || old.whole != new.whole, "the whole of {} misses {found:?}", old.name);
        changes.extend(found.into_iter().map(|change| format!("{name}{change}")));
    }
    changes
}

fn type_changes(old: &Type, new: &Type) -> Vec<String> {
    let mut changes = Vec::new();
    if old.shape != new.shape {
        assert_ne!(old.members, new.members, "the members of {} miss its shape", old.name);
        changes.push(String::new());
    } else if old.members != new.members {
        changes.push(" members".to_owned());
    }
    for old in &old.methods {
        match new.methods.iter().find(|new| new.name == old.name) {
            Some(new) if new.checksum == old.checksum => {}
            Some(_) => changes.push(format!(".{}", old.name)),
            None => changes.push(format!(".{} is gone", old.name)),
        }
    }
    changes
}
