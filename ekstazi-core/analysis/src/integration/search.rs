//! Integration orders for components of any size: a greedy search, and a local search that improves any order.

use std::collections::BTreeSet;

use super::network::Network;

/// How many edges the search may look at in all components together.
const EFFORT: usize = 60_000_000;
const MOST_SWEEPS: usize = 3000;

/// The search cools down over this many sweeps, and then starts again from the best order so far.
const ROUND: usize = 300;

/// Picks next a node that needs no stub, or else the node that saves other nodes the most stub cost compared with its
/// own.
pub(super) fn greedy(network: &Network) -> Vec<usize> {
    let sum = |edges: &Vec<usize>, fixed_counts: bool| -> i128 {
        edges
            .iter()
            .map(|it| &network.edges[*it])
            .map(|it| if fixed_counts { it.weight() } else { it.cost.into() })
            .sum()
    };
    let mut sums: Vec<_> =
        (0..network.size).map(|it| (sum(&network.outgoing[it], true), sum(&network.incoming[it], false))).collect();
    let rank = |(needs, spares): (i128, i128), node| (needs > 0, needs - spares, node);
    let mut waiting: BTreeSet<_> = (0..network.size).map(|node| rank(sums[node], node)).collect();
    let mut order = Vec::new();
    while let Some((.., node)) = waiting.pop_first() {
        order.push(node);
        for edge in network.incoming[node].iter().chain(&network.outgoing[node]).map(|edge| &network.edges[*edge]) {
            let (other, less) =
                if edge.to == node { (edge.from, (edge.weight(), 0)) } else { (edge.to, (0, edge.cost.into())) };
            if waiting.remove(&rank(sums[other], other)) {
                sums[other] = (sums[other].0 - less.0, sums[other].1 - less.1);
                waiting.insert(rank(sums[other], other));
            }
        }
    }
    order
}

/// Moves each node in turn to its best place among its neighbours, with random noise that decreases over time.
pub(super) fn improve(network: &Network, start: Vec<usize>, all_edges: usize) -> Vec<usize> {
    let sweeps = (EFFORT / (2 * all_edges).max(1)).clamp(4, MOST_SWEEPS);
    let mean = network.edges.iter().map(|edge| edge.cost as f64).sum::<f64>() / network.edges.len() as f64;
    let (mut random, round) = (fastrand::Rng::with_seed(1), ROUND.min(sweeps));
    let (mut best, mut order) = ((network.cost(&start), start.clone()), start);
    let (mut places, mut neighbours) = (vec![0.0; network.size], Vec::new());
    for sweep in 0..sweeps / round * round {
        if sweep % round == 0 {
            order.clone_from(&best.1);
        }
        let heat =
            mean * (0.9 - (sweep % round) as f64 / round as f64).max(0.0).powi(2) * (1 + sweep / round % 3) as f64;
        for (place, node) in order.iter().enumerate() {
            places[*node] = place as f64;
        }
        for node in 0..network.size {
            // Moving after a class that the node needs saves a stub. Moving after a class that needs the node costs a
            // stub.
            let needed = network.outgoing[node].iter().map(|it| &network.edges[*it]).map(|it| (it.to, -it.weight()));
            let needing = network.incoming[node].iter().map(|it| &network.edges[*it]).map(|it| (it.from, it.weight()));
            neighbours.clear();
            neighbours.extend(needed.chain(needing).map(|(other, change)| (places[other], change)));
            neighbours.sort_unstable_by(|left, right| left.0.total_cmp(&right.0));
            let (mut cost, mut before, mut choice) = (0, -1.0, (i128::MAX, places[node]));
            for &(place, change) in neighbours.iter().chain(&[(network.size as f64, 0)]) {
                let noisy = cost + i128::from((heat * random.f64()) as i64);
                if place > before && noisy < choice.0 {
                    choice = (noisy, before + (place - before) * (0.1 + 0.8 * random.f64()));
                }
                (cost, before) = (cost + change, place);
            }
            places[node] = choice.1;
        }
        order.sort_by(|left, right| places[*left].total_cmp(&places[*right]));
        let cost = network.cost(&order);
        if cost < best.0 {
            best = (cost, order.clone());
        }
    }
    best.1
}
