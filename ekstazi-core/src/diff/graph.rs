//! Which types name which, as compiled code shows it.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::model::unit_name::{self, declared_name};

/// One compiled type.
#[derive(Clone, Debug, Default)]
pub struct Node {
    /// Its name as a unit would have it, such as `app.Tax$Rate`.
    pub name: String,
    /// The types that it extends or implements.
    pub supertypes: Vec<String>,
    /// All types that it names, those of libraries too.
    pub uses: Vec<String>,
    /// Whether it may reach any type without naming it, as a container that scans does, or whether it cannot be read.
    pub reaches_all: bool,
    /// Whether it may act on tests that do not name it.
    pub is_around: bool,
}

/// The types that one execution of tests can load from the project.
#[derive(Debug, Default)]
pub struct Graph {
    /// A name stands more than once where several parts of the project define it.
    pub nodes: Vec<Node>,
}

/// How a change gets to a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reach {
    /// The number of edges. Inheritance and nesting count for none, since that code is the type's own.
    pub distance: usize,
    /// The caller's number for the change.
    pub cause: usize,
}

impl Graph {
    /// The positions of the nodes that stand in each type of a source, by the name that the source gives it.
    pub fn by_declaration(&self) -> FxHashMap<&str, Vec<usize>> {
        let mut found: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        for (node, id) in self.nodes.iter().zip(0..) {
            found.entry(declared_name(&node.name)).or_default().push(id);
        }
        found
    }

    /// For each node, the nearest of the changes at `starts` that reaches it.
    pub fn reach(&self, starts: impl IntoIterator<Item = (usize, Reach)>) -> Vec<Option<Reach>> {
        let users = self.users();
        let mut starts: Vec<(usize, Reach)> = starts.into_iter().collect();
        starts.sort_unstable_by_key(|(_, reach)| *reach);
        if let Some(&(_, first)) = starts.first() {
            let scanners = self.nodes.iter().zip(0..).filter(|(node, _)| node.reaches_all);
            starts.extend(scanners.map(|(_, id)| (id, Reach { distance: first.distance.max(1), ..first })));
        }
        let mut reached: Vec<Option<Reach>> = vec![None; self.nodes.len()];
        let mut waiting = VecDeque::from(starts);
        while let Some((id, reach)) = waiting.pop_front() {
            if reached[id].is_some_and(|known| known.distance <= reach.distance) {
                continue;
            }
            reached[id] = Some(reach);
            for &(user, is_part) in &users[id] {
                match is_part {
                    true => waiting.push_front((user, reach)),
                    false => waiting.push_back((user, Reach { distance: reach.distance + 1, ..reach })),
                }
            }
        }
        reached
    }

    /// For each node, those that depend on it, and whether it is a part of them.
    fn users(&self) -> Vec<Vec<(usize, bool)>> {
        let mut named: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        self.nodes.iter().zip(0..).for_each(|(node, id)| named.entry(&node.name).or_default().push(id));
        let named = |name: &str| named.get(name).into_iter().flatten().copied();
        let mut users = vec![Vec::new(); self.nodes.len()];
        for (node, id) in self.nodes.iter().zip(0..) {
            node.uses.iter().flat_map(|name| named(name)).for_each(|used| users[used].push((id, false)));
            node.supertypes.iter().flat_map(|name| named(name)).for_each(|above| users[above].push((id, true)));
            for outer in named(unit_name::outermost(&node.name)).filter(|outer| *outer != id) {
                users[id].push((outer, true));
                users[outer].push((id, true));
            }
        }
        users
    }
}
