//! The cheapest order of a small component, from the cheapest order of each of its subsets.

use super::network::Network;

/// The time doubles with each further node.
pub(super) const LARGEST: usize = 16;

pub(super) fn order(network: &Network) -> Vec<usize> {
    // For each set of nodes, the least cost of integrating it first, and its last node then.
    let mut best = vec![(0, 0); 1 << network.size];
    for set in 1..best.len() {
        let stubs = |node: usize| {
            let edges = network.outgoing[node].iter().map(|edge| &network.edges[*edge]);
            edges.filter(|edge| set >> edge.to & 1 == 0).map(|edge| edge.weight()).sum::<i128>()
        };
        let members = (0..network.size).filter(|node| set >> node & 1 == 1);
        best[set] = members.map(|last| (best[set ^ 1 << last].0 + stubs(last), last)).min().unwrap_or_default();
    }
    let sets = std::iter::successors(Some(best.len() - 1), |set| Some(set ^ 1 << best[*set].1));
    let mut order: Vec<usize> = sets.take(network.size).map(|set| best[set].1).collect();
    order.reverse();
    order
}
