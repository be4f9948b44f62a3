//! Compares the lazy greedy search with a direct implementation of its rule.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use ekstazi_core::select::order::{Candidate, Urgency, order};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn candidate() -> impl Strategy<Value = Candidate> {
    let urgency = prop_oneof![1 => Just(Urgency::Failed), 1 => Just(Urgency::Edited), 8 => Just(Urgency::Covering)];
    (urgency, 0..6_u64, 0..3_usize, prop::collection::btree_set(0..8_u32, 1..5)).prop_map(
        |(urgency, ms, dependencies, changes)| Candidate {
            urgency,
            ms,
            dependencies,
            changes: Vec::from_iter(changes),
        },
    )
}

fn plainly(units: &[Candidate]) -> Vec<usize> {
    let (mut waiting, mut done): (Vec<usize>, Vec<usize>) =
        (0..units.len()).partition(|&unit| units[unit].urgency == Urgency::Covering);
    done.sort_by_key(|&unit| (units[unit].urgency, units[unit].ms.max(1), units[unit].dependencies));
    let mut covered: BTreeSet<u32> = done.iter().flat_map(|&unit| units[unit].changes.clone()).collect();
    while !waiting.is_empty() {
        let gain = |unit: usize| units[unit].changes.iter().filter(|change| !covered.contains(change)).count() as u64;
        // Every time divides 60.
        let worth =
            |&unit: &usize| (gain(unit) * 60 / units[unit].ms.max(1), Reverse((units[unit].dependencies, unit)));
        let best = waiting.iter().copied().max_by_key(worth).unwrap();
        if gain(best) == 0 {
            covered.clear();
            continue;
        }
        covered.extend(&units[best].changes);
        waiting.retain(|unit| *unit != best);
        done.push(best);
    }
    done
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_order_is_the_greedy_one(units in prop::collection::vec(candidate(), 0..40)) {
        prop_assert_eq!(order(&units), plainly(&units));
    }
}
