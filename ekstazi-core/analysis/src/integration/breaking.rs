//! The heuristics that remove edges until no cycle is left.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::Method;
use super::network::Network;

/// Breaks all cycles, and gives the reverse topological order of what is left.
pub(super) fn order(network: &Network, cycles: &[Vec<u32>], method: Method) -> Vec<usize> {
    let mut through = vec![Vec::new(); network.edges.len()];
    for (edges, cycle) in cycles.iter().zip(0..) {
        for edge in edges {
            through[*edge as usize].push(cycle);
        }
    }
    let counts = through.iter().map(Vec::len).collect();
    let mut state = Breaking { network, cycles, through, counts, is_broken: vec![false; cycles.len()] };
    let mut is_removed = vec![false; network.edges.len()];
    while let Some(edge) = state.next(method) {
        let cheaper = (method == Method::Ans).then(|| state.alternative(edge)).flatten();
        for edge in cheaper.unwrap_or_else(|| [edge].into()) {
            is_removed[edge] = true;
            state.remove(edge);
        }
    }
    let left = network.edges.iter().zip(is_removed).filter(|(_, is_removed)| !is_removed).map(|(edge, _)| *edge);
    Network::new(network.size, left).components().into_iter().flat_map(|(nodes, _)| nodes).collect()
}

struct Breaking<'a> {
    network: &'a Network,
    cycles: &'a [Vec<u32>],
    /// The cycles through each edge, and how many of them are unbroken.
    through: Vec<Vec<u32>>,
    counts: Vec<usize>,
    is_broken: Vec<bool>,
}

impl Breaking<'_> {
    fn next(&self, method: Method) -> Option<usize> {
        let rank = |edge: &usize| {
            let (cost, count) = (self.network.edges[*edge].cost, self.counts[*edge] as u64);
            let rank = match method {
                Method::Scplx => (cost, u64::MAX - count),
                Method::Cwr => ((cost as f64 / count as f64).to_bits(), cost),
                _ => (u64::MAX - count, cost),
            };
            (self.network.edges[*edge].is_fixed, rank)
        };
        (0..self.counts.len()).filter(|edge| self.counts[*edge] > 0).min_by_key(rank)
    }

    /// Tries two sets of other edges that break as many cycles as `edge`. Returns the cheaper set, if it costs less
    /// than `edge`.
    fn alternative(&self, edge: usize) -> Option<BTreeSet<usize>> {
        let weight = |edge: &usize| self.network.edges[*edge].weight();
        let cost = |edges: &BTreeSet<usize>| edges.iter().map(weight).sum::<i128>();
        let others = |cycle: usize| self.cycles[cycle].iter().map(|it| *it as usize).filter(|other| *other != edge);

        let mut cheapest = BTreeSet::new();
        for cycle in self.unbroken(edge) {
            if !others(cycle).any(|other| cheapest.contains(&other)) {
                cheapest.extend(others(cycle).min_by_key(weight));
                if cost(&cheapest) >= weight(&edge) {
                    break;
                }
            }
        }

        let mut is_candidate = vec![false; self.counts.len()];
        for other in self.unbroken(edge).flat_map(others) {
            is_candidate[other] = !self.network.edges[other].is_fixed;
        }
        let mut candidates: Vec<usize> = (0..self.counts.len()).filter(|other| is_candidate[*other]).collect();
        candidates.sort_by_key(|other| (Reverse(self.counts[*other]), weight(other)));
        let (mut busiest, mut is_hit, mut hits) = (BTreeSet::new(), vec![false; self.cycles.len()], 0);
        for other in candidates {
            if hits >= self.counts[edge] || cost(&busiest) >= weight(&edge) {
                break;
            }
            let new = self.unbroken(other).filter(|cycle| !std::mem::replace(&mut is_hit[*cycle], true)).count();
            if new > 0 {
                busiest.insert(other);
            }
            hits += new;
        }
        let busiest = (hits >= self.counts[edge]).then_some(busiest);
        [cheapest].into_iter().chain(busiest).filter(|set| cost(set) < weight(&edge)).min_by_key(cost)
    }

    fn unbroken(&self, edge: usize) -> impl Iterator<Item = usize> {
        self.through[edge].iter().map(|cycle| *cycle as usize).filter(|cycle| !self.is_broken[*cycle])
    }

    fn remove(&mut self, edge: usize) {
        for cycle in self.unbroken(edge).collect::<Vec<_>>() {
            self.is_broken[cycle] = true;
            for edge in &self.cycles[cycle] {
                self.counts[*edge as usize] -= 1;
            }
        }
    }
}
