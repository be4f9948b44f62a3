//! Tells from the linker shim's descriptions which of the library's functions each unit can reach.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ekstazi_base::{json, paths_in};

use super::listing::Doctest;
use crate::program::link::{DoctestProgram, Place};
use crate::record::dependencies::doctests::programs_in;
use crate::record::log::Log;

/// The descriptions in a folder, unless some program that ran has none.
pub fn described(log: &Log, folder: &Path) -> Option<Vec<DoctestProgram>> {
    let links: Vec<DoctestProgram> = paths_in(folder).map(|it| json::read(&it).ok()).collect::<Option<_>>()?;
    let scratch = |path: &Path| path.parent().and_then(Path::file_name).map(ToOwned::to_owned);
    let known = BTreeSet::from_iter(links.iter().map(|link| scratch(&link.path)));
    programs_in(log).all(|program| known.contains(&scratch(program))).then_some(links)
}

/// For each unit, the keys of the words in the symbols that its programs can reach. It is `None` if a program belongs to
/// no doctest. `with_lines` gives the doctests with their present lines, which only a program of a single doctest needs.
pub fn by_unit<Key: Copy>(
    programs: &[DoctestProgram],
    listed: &[Doctest],
    with_lines: impl FnOnce() -> Option<Vec<Doctest>>,
    mut key_of: impl FnMut(&str) -> Option<Key>,
) -> Option<BTreeMap<String, Vec<Key>>> {
    let needs_lines = programs.iter().flat_map(|it| &it.doctests).any(|(place, _)| matches!(place, Place::Within(..)));
    let (with_lines, units) =
        (needs_lines.then(with_lines).flatten(), BTreeSet::from_iter(listed.iter().map(Doctest::unit)));
    let mut linked: BTreeMap<String, Vec<Key>> = BTreeMap::new();
    for program in programs {
        let keys = Vec::from_iter(program.words.iter().map(|word| key_of(word)));
        for (place, words) in &program.doctests {
            let owners: BTreeSet<String> = match (place, &with_lines) {
                (Place::Named(name), _) => Doctest::named(name).iter().map(Doctest::unit).collect(),
                (Place::Within(file, first, last), Some(doctests)) => {
                    let is_there = |it: &&Doctest| *file == it.file && (*first..=*last).contains(&it.line);
                    doctests.iter().filter(is_there).map(Doctest::unit).collect()
                }
                _ => units.clone(),
            };
            if owners.is_empty() || !owners.is_subset(&units) {
                return None;
            }
            for owner in owners {
                linked.entry(owner).or_default().extend(words.iter().filter_map(|&word| *keys.get(word)?));
            }
        }
    }
    Some(linked)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_belongs_to_the_doctest_that_is_at_its_line_now() {
        let at = |lines: [usize; 2]| {
            Vec::from([("a", lines[0]), ("b", lines[1])].map(|(item, line)| Doctest {
                file: "f".into(),
                item: item.into(),
                line,
            }))
        };
        let programs = [DoctestProgram {
            path: "p".into(),
            words: vec!["sum".into(), "other".into()],
            doctests: vec![(Place::Within("f".into(), 9, 9), vec![0])],
            bypasses_hooks: false,
        }];
        let owners = |now| {
            let linked = by_unit(&programs, &at([2, 9]), || now, |word| Some(word.len()))?;
            Some(Vec::from_iter(linked.into_iter().map(|(unit, keys)| format!("{unit} {keys:?}"))))
        };
        assert_eq!(owners(Some(at([9, 16]))).unwrap(), ["doctests#f - a [3]"]);
        assert_eq!(owners(None).unwrap(), ["doctests#f - a [3]", "doctests#f - b [3]"]);
        assert_eq!(owners(Some(at([3, 10]))), None);
    }
}
