//! The static graph: which types refer to which in compiled code.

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
    /// Whether it may use any type without naming it, like a container that scans the classpath. An unreadable type
    /// counts so too.
    pub reaches_all: bool,
    /// Whether it may affect tests that do not refer to it, like a global listener or a module initialiser.
    pub affects_all_tests: bool,
}

/// The types that one execution of tests can load from the project.
#[derive(Debug, Default)]
pub struct Graph {
    /// A name occurs more than once if several parts of the project define it.
    pub nodes: Vec<Node>,
}

/// The change that reaches a type, and from how far.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reach {
    /// The number of edges. Inheritance and nesting add none, since such code is a part of the type itself.
    pub distance: usize,
    /// The caller's number for the change.
    pub cause: usize,
}

impl Graph {
    /// For each top-level type, by its name in the source: the indices of its node and of its nested types' nodes.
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

    /// For each node, the nodes that depend on it. The flag marks an edge of inheritance or nesting.
    fn users(&self) -> Vec<Vec<(usize, bool)>> {
        let mut named: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        for (node, id) in self.nodes.iter().zip(0..) {
            named.entry(&node.name).or_default().push(id);
        }
        let named = |name: &str| named.get(name).into_iter().flatten().copied();
        let mut users = vec![Vec::new(); self.nodes.len()];
        for (node, id) in self.nodes.iter().zip(0..) {
            for used in node.uses.iter().flat_map(|name| named(name)) {
                users[used].push((id, false));
            }
            for above in node.supertypes.iter().flat_map(|name| named(name)) {
                users[above].push((id, true));
            }
            for outer in named(unit_name::outermost(&node.name)).filter(|outer| *outer != id) {
                users[id].push((outer, true));
                users[outer].push((id, true));
            }
        }
        users
    }
}
