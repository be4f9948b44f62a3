//! The dependency graph of one process. A unit's record is the keys of all nodes that the unit reaches.

use ekstazi_core::run::KeyId;

/// A position in a [`Graph`].
pub(super) type NodeId = usize;

#[derive(Clone, Default)]
pub(super) struct Node {
    pub next: Vec<NodeId>,
    /// If there are any, a unit gets to this node only if it also reaches one of these.
    pub needs: Vec<NodeId>,
    /// The keys that every unit which reaches this node depends on.
    pub keys: Vec<KeyId>,
    /// Why a unit that reaches this node cannot be recorded.
    pub unrecordable: Option<String>,
}

#[derive(Default)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
}

impl Graph {
    /// Adds `count` nodes, and returns the first.
    pub fn reserve(&mut self, count: usize) -> NodeId {
        let first = self.nodes.len();
        self.nodes.resize(first + count, Node::default());
        first
    }

    pub fn link(&mut self, from: NodeId, to: impl IntoIterator<Item = NodeId>) {
        self.nodes[from].next.extend(to);
    }

    /// The keys of all that can be reached from these nodes.
    pub fn keys(&self, roots: Vec<NodeId>) -> Result<Vec<KeyId>, String> {
        let mut keys = Vec::new();
        for node in self.reached(roots).into_iter().map(|id| &self.nodes[id]) {
            if let Some(unrecordable) = &node.unrecordable {
                return Err(unrecordable.clone());
            }
            keys.extend(&node.keys);
        }
        Ok(keys)
    }

    pub fn reached(&self, mut waiting: Vec<NodeId>) -> Vec<NodeId> {
        let (mut seen, mut reached, mut barred) = (vec![false; self.nodes.len()], Vec::new(), Vec::new());
        let is_open = |id: NodeId, seen: &[bool]| {
            self.nodes[id].needs.is_empty() || self.nodes[id].needs.iter().any(|&needed| seen[needed])
        };
        while !waiting.is_empty() {
            while let Some(id) = waiting.pop() {
                if !is_open(id, &seen) {
                    barred.push(id);
                } else if !std::mem::replace(&mut seen[id], true) {
                    reached.push(id);
                    waiting.extend(self.nodes[id].next.iter().filter(|&&next| !seen[next]));
                }
            }
            waiting.extend(barred.extract_if(.., |id| is_open(*id, &seen)));
        }
        reached
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_opens_when_one_that_it_needs_is_reached_in_any_order() {
        let mut graph = Graph::default();
        let [start, holder, first, second] = [(); 4].map(|()| graph.reserve(1));
        graph.link(start, [first, second]);
        graph.nodes[first].needs.push(holder);
        graph.nodes[second].needs.push(first);
        assert_eq!(graph.reached(vec![start]), [start]);
        assert_eq!(graph.reached(vec![holder, start]).len(), 4);
        assert_eq!(graph.reached(vec![start, holder]).len(), 4);
    }
}
