//! How long it takes to choose among recorded tests, from the records in memory to the reasons.

use divan::Bencher;
use ekstazi_base::Checksum;
use ekstazi_benches::Synthetic;
use ekstazi_core::model::Key;
use ekstazi_core::select::Selector;
use ekstazi_core::store::Records;
use rayon::prelude::*;

fn main() {
    divan::main();
}

/// The argument is the number of test classes. Each has 2,000 dependencies, and the project has five classes for each.
#[divan::bench(sample_count = 5, args = [1000, 10_000])]
fn after_one_edit(bencher: Bencher, tests: u32) {
    choose(bencher, tests, |key, edited| key == edited);
}

#[divan::bench(sample_count = 5, args = [1000, 10_000])]
fn after_all_has_changed(bencher: Bencher, tests: u32) {
    choose(bencher, tests, |_, _| true);
}

fn choose(bencher: Bencher, tests: u32, has_changed: fn(&Key, &Key) -> bool) {
    let project = Synthetic { classes: 5 * tests, methods: 10, tests, dependencies: 2000, seed: 1 };
    let mut records = Records::default();
    records.add(&project.passes(), 0, 1);
    let (units, edited) = (records.units().collect::<Vec<_>>(), Synthetic::key(0, 0));
    let current = |key: &Key| Some(if has_changed(key, &edited) { Checksum::ABSENT } else { Checksum::of(&key.name) });
    bencher.bench_local(|| {
        let selector = Selector::new(&records, &current, 1, 0);
        let candidate = |unit: &&str| selector.candidate(unit, &selector.decide(unit), |_| false);
        units.par_iter().map(candidate).collect::<Vec<_>>()
    });
}
