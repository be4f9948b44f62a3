//! The cells of the treemap: the production code, coloured by what the last run did with it.

use std::collections::{BTreeMap, BTreeSet};

use ekstazi_analysis::design::Design;
use ekstazi_core::model::{Key, Kind, Reason, unit_name};

use crate::analysis::ProjectData;
use crate::analysis::sources::outermost;

/// A type, a module or a file, with its number of methods and its [`State`].
pub type Cell = (String, usize, u8);

/// If several states apply to a cell, the highest is shown.
#[derive(Clone, Copy)]
enum State {
    Executed = 1,
    Changed,
    Untested,
}

pub fn cells(data: &ProjectData, design: &Design) -> Vec<Cell> {
    let mut cells: BTreeMap<String, (BTreeSet<&str>, u8)> = BTreeMap::new();
    let tested: BTreeSet<&Key> = data.scopes.iter().flat_map(|(report, _)| &report.tested).collect();
    for (report, records) in &data.scopes {
        let selected: BTreeSet<&str> =
            report.selected().into_iter().filter(|it| !it.is_deferred()).map(|it| &*it.name).collect();
        let mut states: Vec<u8> = records.keys().map(|_| 0).collect();
        for (.., used) in records.last_passes().filter(|(unit, ..)| selected.contains(unit)) {
            for position in used {
                states[position] = State::Executed as u8;
            }
        }
        let recorded = records.keys().zip(states).filter(|(key, _)| matches!(key.kind, Kind::Code | Kind::Type));
        let causes = report.units.iter().flat_map(|unit| match &unit.reason {
            Reason::Changed { keys, .. } => keys.as_slice(),
            _ => &[],
        });
        let changed = causes.chain(&report.tested).map(|key| (key, State::Changed as u8));
        let untested =
            report.untested.iter().filter(|key| !tested.contains(key)).map(|key| (key, State::Untested as u8));
        for (key, state) in recorded.chain(changed).chain(untested).filter(|(key, _)| key.kind.is_code()) {
            if let Some(part) = data.sources.part_of(key) {
                let cell = cells.entry(part.name).or_default();
                if key.kind == Kind::Code {
                    cell.0.insert(key.name.as_str());
                }
                cell.1 = cell.1.max(state);
            }
        }
    }
    let mut sizes: BTreeMap<&str, usize> = BTreeMap::new();
    for type_ in design.types() {
        let name = outermost(&type_.name);
        if type_.is_test_code {
            cells.remove(name);
        } else if !name.is_empty() && !name.ends_with("-info") {
            *sizes.entry(name).or_default() += type_.methods.len();
            cells.entry(name.to_owned()).or_default();
        }
    }
    for unit in data.scopes.iter().flat_map(|(report, _)| &report.units) {
        cells.remove(outermost(unit_name::class_of(&unit.name)));
    }
    let size = |name: &str, known: usize| sizes.get(name).copied().unwrap_or(known).max(1);
    cells.into_iter().map(|(name, (methods, state))| (name.clone(), size(&name, methods.len()), state)).collect()
}
