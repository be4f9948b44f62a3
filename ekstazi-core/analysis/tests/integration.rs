//! Orders of integration for random graphs, against each other and against trying every order.

use ekstazi_analysis::integration::{Coupling, Merging, Method, Problem, Solution};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const HEURISTICS: [Method; 4] = [Method::Ans, Method::Nc, Method::Scplx, Method::Cwr];

type Edges = Vec<(usize, usize, u32, u32, bool)>;

fn edges(classes: usize, count: std::ops::Range<usize>) -> impl Strategy<Value = Edges> {
    vec((0..classes, 0..classes, 0..4_u32, 0..4_u32, proptest::bool::weighted(0.2)), count).prop_map(|mut edges| {
        edges.sort();
        edges.dedup_by_key(|edge| (edge.0, edge.1));
        // No class is its own ancestor.
        edges.into_iter().filter(|it| it.0 != it.1).map(|it| (it.0, it.1, it.2, it.3, it.4 && it.0 > it.1)).collect()
    })
}

fn solve(edges: &Edges, method: Method, merging: Merging) -> Solution {
    let names: Vec<String> = (0..99).map(|class| class.to_string()).collect();
    let named = edges.iter().map(|&(from, to, attributes, methods, is_superclass)| {
        (&*names[from], &*names[to], Coupling { attributes, methods, is_superclass })
    });
    let solution = Problem::new([], named).solve(method, merging);
    let order: Vec<usize> = solution.order.iter().map(|name| name.parse().unwrap()).collect();
    assert!((cost(edges, &order) - solution.cost).abs() < 1e-9, "{solution:?}");
    solution
}

/// An order that stubs a superclass costs without bound.
fn cost(edges: &Edges, order: &[usize]) -> f64 {
    let place = |class| order.iter().position(|it| *it == class).unwrap();
    let most = edges.iter().fold((1, 1), |most, edge| (most.0.max(edge.2), most.1.max(edge.3)));
    let of = |a: u32, m: u32| (f64::from(a) / f64::from(most.0)).hypot(f64::from(m) / f64::from(most.1)) / 2_f64.sqrt();
    edges
        .iter()
        .filter(|it| place(it.0) < place(it.1))
        .map(|it| if it.4 { f64::INFINITY } else { of(it.2, it.3) })
        .sum()
}

fn least(edges: &Edges, order: &mut [usize], settled: usize) -> f64 {
    let mut best = cost(edges, order);
    for next in settled..order.len() {
        order.swap(settled, next);
        best = best.min(least(edges, order, settled + 1));
        order.swap(settled, next);
    }
    best
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 24, ..Config::default() })]

    #[test]
    fn a_small_graph_gets_the_least_cost(edges in edges(6, 4..24)) {
        let best = solve(&edges, Method::Best, Merging::Symmetric).cost;
        prop_assert!((best - least(&edges, &mut [0, 1, 2, 3, 4, 5], 0)).abs() < 1e-6);
    }

    #[test]
    fn the_default_is_never_worse_than_a_heuristic(edges in edges(24, 50..75)) {
        let best = solve(&edges, Method::Best, Merging::Symmetric).cost;
        for method in HEURISTICS {
            for merging in [Merging::None, Merging::Symmetric, Merging::Identical] {
                prop_assert!(best <= solve(&edges, method, merging).cost + 1e-6);
            }
        }
    }
}

#[test]
fn a_component_with_too_many_cycles_still_gets_an_order() {
    let edges: Edges = (0..400).map(|at| (at / 20, at % 20, at as u32 % 7, 1, at % 20 + 1 == at / 20)).collect();
    let edges = edges.into_iter().filter(|edge| edge.0 != edge.1).collect();
    let solution = solve(&edges, Method::Ans, Merging::None);
    assert_eq!((solution.unlisted_components, solution.stubs.len()), (1, 190));
}
