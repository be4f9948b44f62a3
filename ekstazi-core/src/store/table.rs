//! The lists to which records refer by position, so that each entry is stored once.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::id_set::IdSet;

/// Adds entries to a list, unless it has them.
pub(super) struct Interner<T> {
    positions: FxHashMap<T, usize>,
}

impl<T: Clone + Eq + Hash> Interner<T> {
    pub fn of(table: &[T]) -> Self {
        Self { positions: table.iter().cloned().zip(0..).collect() }
    }

    /// The position of each entry in `table`, which must be the list that this was made of.
    pub fn add(&mut self, table: &mut Vec<T>, entries: impl IntoIterator<Item = T>) -> Vec<usize> {
        let position = |entry| {
            *self.positions.entry(entry).or_insert_with_key(|new| {
                table.push(new.clone());
                table.len() - 1
            })
        };
        entries.into_iter().map(position).collect()
    }
}

/// For each position in a list of this length, whether one of the sets has it.
pub(super) fn usage<'a>(length: usize, sets: impl Iterator<Item = &'a IdSet>) -> Vec<bool> {
    let mut used = vec![false; length];
    sets.flat_map(IdSet::runs).for_each(|run| used[run].fill(true));
    used
}

/// Drops the entries that none of the sets has, and gives the sets the new positions.
pub(super) fn drop_unused<T>(table: &mut Vec<T>, mut sets: Vec<&mut IdSet>) {
    let used = usage(table.len(), sets.iter().map(|set| &**set));
    let positions: Vec<usize> =
        used.iter().scan(0, |next, &used| Some(std::mem::replace(next, *next + usize::from(used)))).collect();
    let mut used = used.into_iter();
    table.retain(|_| used.next() == Some(true));
    sets.iter_mut().for_each(|set| set.renumber(&positions));
}
