//! The elementary cycles of a component, by Johnson's search, without recursion.

use super::network::Network;

/// The search gives up when it exceeds either limit.
const MOST_CYCLES: usize = 500_000;
const MOST_STEPS: usize = 10_000_000;

/// Each cycle as the positions of its edges.
pub(super) fn list(network: &Network) -> Option<Vec<Vec<u32>>> {
    let (mut cycles, mut steps) = (Vec::new(), 0);
    for start in 0..network.size {
        let (mut is_blocked, mut waiting) = (vec![false; network.size], vec![Vec::new(); network.size]);
        // Each node of the path has its next edge, and whether a cycle has been found beyond it.
        let (mut path, mut edges) = (vec![(start, 0, false)], Vec::new());
        is_blocked[start] = true;
        steps += network.size;
        while let Some((node, next, has_cycle)) = path.last_mut() {
            steps += 1;
            if steps > MOST_STEPS || cycles.len() > MOST_CYCLES {
                return None;
            }
            if let Some(&edge) = network.outgoing[*node].get(*next) {
                let to = network.edges[edge].to;
                *next += 1;
                if to == start {
                    *has_cycle = true;
                    steps += edges.len();
                    cycles.push([&edges[..], &[edge as u32]].concat());
                } else if to > start && !is_blocked[to] {
                    is_blocked[to] = true;
                    path.push((to, 0, false));
                    edges.push(edge as u32);
                }
                continue;
            }
            let (node, has_cycle) = (*node, *has_cycle);
            path.pop();
            edges.pop();
            if has_cycle {
                if let Some((_, _, has_cycle)) = path.last_mut() {
                    *has_cycle = true;
                }
                let mut freed = vec![node];
                while let Some(node) = freed.pop() {
                    if std::mem::take(&mut is_blocked[node]) {
                        freed.append(&mut waiting[node]);
                    }
                }
            } else {
                for edge in &network.outgoing[node] {
                    waiting[network.edges[*edge].to].push(node);
                }
            }
        }
    }
    Some(cycles)
}

#[cfg(test)]
mod tests {
    use super::super::network::Edge;
    use super::*;

    #[test]
    fn a_complete_graph_has_its_known_number_of_cycles_up_to_the_cap() {
        let complete = |size: usize| {
            let pairs = (0..size * size).map(|at| Edge { from: at / size, to: at % size, cost: 1, is_fixed: false });
            list(&Network::new(size, pairs.filter(|edge| edge.from != edge.to))).map(|cycles| cycles.len())
        };
        assert_eq!([3, 5, 7, 12].map(complete), [Some(5), Some(84), Some(2365), None]);
    }
}
