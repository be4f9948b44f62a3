//! How long it takes to read and to write the records of a scope. The counter shows the store's size.

use divan::Bencher;
use divan::counter::BytesCount;
use ekstazi_benches::Synthetic;
use ekstazi_core::model::Scope;
use ekstazi_core::store::{Passes, Store};
use tempfile::TempDir;

fn main() {
    divan::main();
}

/// The argument is the number of test classes. Each has 2,000 dependencies, and the project has five classes for each.
#[divan::bench(sample_count = 5, args = [1000, 10_000])]
fn read(bencher: Bencher, tests: u32) {
    let (_folder, store, scope, _) = recorded(tests);
    bencher.counter(BytesCount::new(store.size().unwrap())).bench_local(|| store.records(&scope).unwrap());
}

/// The passes of a run in which one test in a hundred ran.
#[divan::bench(sample_count = 5, args = [1000, 10_000])]
fn add_passes(bencher: Bencher, tests: u32) {
    let (_folder, store, scope, mut passes) = recorded(tests);
    passes.units.truncate(tests as usize / 100);
    bencher.bench_local(|| store.update(&scope, |records| records.add(&passes, 1, 1)).unwrap());
}

fn recorded(tests: u32) -> (TempDir, Store, Scope, Passes) {
    let passes = Synthetic { classes: 5 * tests, methods: 10, tests, dependencies: 2000, seed: 1 }.passes();
    let folder = tempfile::tempdir().unwrap();
    let (store, scope) = (Store::at(folder.path().to_owned()), Scope::new("jvm", "app", "test"));
    store.update(&scope, |records| records.add(&passes, 0, 1)).unwrap();
    (folder, store, scope, passes)
}
