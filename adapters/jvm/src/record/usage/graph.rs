//! The dependency graph of one process. A unit's record is the keys of all nodes that the unit reaches.

use ekstazi_core::run::KeyId;

/// A position in a [`Graph`].
pub(super) type NodeId = usize;

#[derive(Clone, Default)]
pub(super) struct Node {
    pub next: Vec<NodeId>,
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
    pub fn keys(&self, mut waiting: Vec<NodeId>) -> Result<Vec<KeyId>, String> {
        let mut seen = vec![false; self.nodes.len()];
        let mut keys = Vec::new();
        while let Some(id) = waiting.pop() {
            if std::mem::replace(&mut seen[id], true) {
                continue;
            }
            let node = &self.nodes[id];
            if let Some(unrecordable) = &node.unrecordable {
                return Err(unrecordable.clone());
            }
            keys.extend(&node.keys);
            waiting.extend(node.next.iter().filter(|&&next| !seen[next]));
        }
        Ok(keys)
    }
}
