//! A graph whose edges have costs, and lead from a class to one that it needs.

use std::collections::BTreeMap;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

/// The extra weight of an edge that must not be stubbed. It is more than all costs together.
const FIXED: i128 = 1 << 64;

#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub from: usize,
    pub to: usize,
    pub cost: u64,
    pub is_fixed: bool,
}

impl Edge {
    pub fn weight(&self) -> i128 {
        i128::from(self.cost) + if self.is_fixed { FIXED } else { 0 }
    }
}

pub(super) struct Network {
    pub size: usize,
    pub edges: Vec<Edge>,
    /// The positions of each node's edges.
    pub outgoing: Vec<Vec<usize>>,
    pub incoming: Vec<Vec<usize>>,
}

impl Network {
    /// Edges between the same nodes become one.
    pub fn new(size: usize, edges: impl IntoIterator<Item = Edge>) -> Self {
        let mut joined: BTreeMap<(usize, usize), Edge> = BTreeMap::new();
        for edge in edges {
            let sum = joined.entry((edge.from, edge.to)).or_insert(Edge { cost: 0, ..edge });
            (sum.cost, sum.is_fixed) = (sum.cost + edge.cost, sum.is_fixed || edge.is_fixed);
        }
        let (mut outgoing, mut incoming) = (vec![Vec::new(); size], vec![Vec::new(); size]);
        for (index, edge) in joined.values().enumerate() {
            outgoing[edge.from].push(index);
            incoming[edge.to].push(index);
        }
        Self { size, edges: joined.into_values().collect(), outgoing, incoming }
    }

    /// The strongly connected components, each after those that it needs. Each comes with the original numbers of its
    /// nodes.
    pub fn components(&self) -> Vec<(Vec<usize>, Self)> {
        let mut graph: DiGraph<(), (), usize> = DiGraph::default();
        let nodes: Vec<_> = (0..self.size).map(|_| graph.add_node(())).collect();
        for edge in &self.edges {
            _ = graph.add_edge(nodes[edge.from], nodes[edge.to], ());
        }
        let components = kosaraju_scc(&graph).into_iter().map(|component| {
            let mut members: Vec<usize> = component.into_iter().map(|node| node.index()).collect();
            members.sort_unstable();
            let edges = members
                .iter()
                .enumerate()
                .flat_map(|(from, node)| self.outgoing[*node].iter().map(move |it| (from, it)));
            let inside = edges.filter_map(|(from, &edge)| {
                Some(Edge { from, to: members.binary_search(&self.edges[edge].to).ok()?, ..self.edges[edge] })
            });
            let network = Self::new(members.len(), inside);
            (members, network)
        });
        components.collect()
    }

    /// The weight of the edges that lead to a later node.
    pub fn cost(&self, order: &[usize]) -> i128 {
        let places = places(order);
        self.edges.iter().filter(|edge| places[edge.from] < places[edge.to]).map(Edge::weight).sum()
    }
}

/// The place of each node in an order.
pub(super) fn places(order: &[usize]) -> Vec<usize> {
    let mut places = vec![0; order.len()];
    for (place, node) in order.iter().enumerate() {
        places[*node] = place;
    }
    places
}
