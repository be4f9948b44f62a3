//! How long it takes to order 50,000 selected units.

use divan::Bencher;
use ekstazi_core::select::order::{Candidate, Urgency, order};

const UNITS: usize = 50_000;

fn main() {
    divan::main();
}

/// The arguments are how many things changed, and how many of them a unit covers at most.
#[divan::bench(sample_count = 5, args = [(1, 1), (30, 10), (2000, 200), (50_000, 3), (50_000, 2000)])]
fn selected_units(bencher: Bencher, (changed, most): (u32, u32)) {
    let mut random = fastrand::Rng::with_seed(8);
    let mut unit = || {
        let mut changes: Vec<u32> = (0..random.u32(1..=most)).map(|_| random.u32(..changed)).collect();
        changes.sort_unstable();
        changes.dedup();
        Candidate { urgency: Urgency::Covering, ms: random.u64(1..5000), dependencies: random.usize(..2000), changes }
    };
    let units: Vec<Candidate> = (0..UNITS).map(|_| unit()).collect();
    bencher.bench(|| order(&units));
}
