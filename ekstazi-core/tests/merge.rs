//! Machines that pass and fail tests, and merge their stores.

use ekstazi_base::Checksum;
use ekstazi_core::model::{Key, Kind, Reason};
use ekstazi_core::select::Selector;
use ekstazi_core::store::{NonPass, Passes, Records};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const VERSIONS: u8 = 4;

fn world(version: u8) -> impl Fn(&Key) -> Option<Checksum> + Sync {
    move |_| Some(Checksum::of([version]))
}

fn run(records: &mut Records, version: u8, passes: bool, time: u64) {
    let dependencies = vec![(Key::new(Kind::File, "data"), Checksum::of([version]))];
    match passes {
        true => records.add(&Passes { dependencies, units: vec![("Test".into(), 1, vec![0])] }, time, 1),
        false => records.add_outcome("Test", NonPass::Failed, &world(version), time),
    }
}

fn skips(records: &Records) -> Vec<bool> {
    (0..VERSIONS).map(|it| Selector::new(records, &world(it), 1, 0).decide("Test") == Reason::Unchanged).collect()
}

fn merged<'a>(stores: impl IntoIterator<Item = &'a Records>) -> Records {
    let mut all = Records::default();
    all.merge(stores.into_iter().cloned());
    all
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

    #[test]
    fn neither_order_nor_repetition_changes_a_merge(events in vec((0..3_usize, 0..VERSIONS, any::<bool>(), 0..9_u64), 0..20)) {
        let mut stores = [(); 3].map(|()| Records::default());
        events.into_iter().for_each(|(machine, version, passes, time)| run(&mut stores[machine], version, passes, time));
        let [a, b, c] = &stores;
        for other in [merged([c, b, a]), merged([&merged([b, c]), a, b, a])] {
            prop_assert_eq!(skips(&other), skips(&merged([a, b, c])));
        }
    }

    /// Each job pulls, runs and pushes, and its clock shows any time.
    #[test]
    fn jobs_in_turn_skip_what_has_passed_since_the_last_failure(
        events in vec((0..VERSIONS, any::<bool>(), 0..9_u64), 0..20),
    ) {
        let (mut pushed, mut passed) = (Vec::new(), vec![false; VERSIONS.into()]);
        for (version, passes, clock) in events {
            let mut job = merged(&pushed);
            run(&mut job, version, passes, clock);
            pushed.push(job);
            if passes { passed[usize::from(version)] = true } else { passed.fill(false) }
            prop_assert_eq!(&skips(&merged(pushed.iter().rev())), &passed);
        }
    }
}

#[test]
fn a_pass_does_not_come_back_when_its_revocation_is_forgotten() {
    let mut stale = Records::default();
    run(&mut stale, 0, true, 1);
    let mut busy = stale.clone();
    for version in 0..40 {
        run(&mut busy, version, true, 2);
        run(&mut busy, version, false, 2);
    }
    run(&mut busy, 1, true, 2);
    assert_eq!(skips(&merged([&busy, &stale])), [false, true, false, false]);
}

#[test]
fn a_failure_voids_a_pass_that_its_store_did_not_have() {
    let [mut main, mut nightly] = [(); 2].map(|()| Records::default());
    run(&mut main, 0, true, 1);
    run(&mut nightly, 0, false, 2);
    let mut branch = merged([&main, &nightly]);
    run(&mut branch, 1, true, 3);
    assert_eq!(skips(&merged([&main, &nightly, &branch])), [false, true, false, false]);
}
