//! Plays random histories against the store and the selector, and against an oracle that keeps only a log of events.

use std::collections::BTreeMap;

use ekstazi_base::Checksum;
use ekstazi_core::model::{Key, Kind, Reason, Scope};
use ekstazi_core::select::Selector;
use ekstazi_core::store::{HISTORY, NonPass, Passes, Store};
use proptest::collection::{btree_map, btree_set, vec};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const UNITS: usize = 3;
const KINDS: [Kind; 5] = [Kind::Code, Kind::Code, Kind::File, Kind::Leftover, Kind::Outside];

/// The state of each thing: a version, where 0 is absence, or `None` if it cannot be told.
type World = [Option<u8>; KINDS.len()];

/// The things that a pass used, with their versions.
type Seen = BTreeMap<usize, u8>;

#[derive(Clone, Debug)]
enum Event {
    Edit(usize, Option<u8>),
    /// One execution, in which each unit passes with the things it used.
    Pass(BTreeMap<usize, std::collections::BTreeSet<usize>>),
    NonPass(usize, NonPass),
    NewRecorder(u32),
    GreatestAge(u64),
}

fn event() -> impl Strategy<Value = Event> {
    let non_pass = prop_oneof![Just(NonPass::Failed), Just(NonPass::Retried), Just(NonPass::Unrecorded("why".into()))];
    prop_oneof![
        10 => (0..KINDS.len(), proptest::option::weighted(0.9, 0..3_u8)).prop_map(|(thing, to)| Event::Edit(thing, to)),
        10 => btree_map(0..UNITS, btree_set(0..KINDS.len(), 1..=4), 1..=UNITS).prop_map(Event::Pass),
        4 => (0..UNITS, non_pass).prop_map(|(unit, non_pass)| Event::NonPass(unit, non_pass)),
        1 => (1..3_u32).prop_map(Event::NewRecorder),
        1 => (0..60_u64).prop_map(Event::GreatestAge),
    ]
}

/// An entry in one unit's log.
enum Entry {
    Passed { seen: Seen, time: u64, recorder: u32 },
    Failed(World),
    Unrecorded,
}

fn still_matches(seen: &Seen, world: &World) -> bool {
    seen.iter().all(|(&thing, &then)| {
        world[thing] == Some(then) || (KINDS[thing] == Kind::Leftover && world[thing] == Some(0))
    })
}

/// Checks each pass against the entries after it, with no state carried along.
fn may_skip(log: &[Entry], world: &World, current_recorder: u32, not_before: u64) -> bool {
    let spares = |(line, entry): (usize, &Entry)| match entry {
        Entry::Passed { seen, time, recorder } => {
            still_matches(seen, world)
                && *recorder == current_recorder
                && *time >= not_before
                && survives(log, line, seen)
        }
        Entry::Failed(_) | Entry::Unrecorded => false,
    };
    matches!(log.last(), Some(Entry::Passed { .. })) && log.iter().enumerate().any(spares)
}

/// Whether a pass has not been repeated, revoked, or pushed out of a full history by newer passes.
fn survives(log: &[Entry], line: usize, seen: &Seen) -> bool {
    let ends = |entry: &Entry, seen: &Seen| match entry {
        Entry::Passed { seen: again, .. } => again == seen,
        Entry::Failed(world) => still_matches(seen, world),
        Entry::Unrecorded => false,
    };
    let standing = |line: usize, until: usize| match &log[line] {
        Entry::Passed { seen, .. } => !log[line + 1..=until].iter().any(|later| ends(later, seen)),
        Entry::Failed(_) | Entry::Unrecorded => false,
    };
    (line + 1..log.len()).all(|until| {
        !ends(&log[until], seen) && (line + 1..=until).filter(|newer| standing(*newer, until)).count() < HISTORY
    })
}

fn key(thing: usize) -> Key {
    Key::new(KINDS[thing], thing.to_string())
}

fn checksum(version: u8) -> Checksum {
    if version == 0 { Checksum::ABSENT } else { Checksum::of([version]) }
}

proptest! {
    #![proptest_config(Config {
        cases: 64, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn a_unit_is_skipped_exactly_when_the_oracle_allows_it(events in vec(event(), 1..100)) {
        let folder = tempfile::tempdir().unwrap();
        let (store, scope) = (Store::at(folder.path().to_owned()), Scope::new("any", "app", "test"));
        let (mut world, mut recorder, mut greatest_age): (World, _, _) = ([Some(1); KINDS.len()], 1, u64::MAX);
        let mut logs: [Vec<Entry>; UNITS] = Default::default();
        for (event, time) in events.into_iter().zip(0_u64..) {
            let current = |world: World| move |key: &Key| world[key.name.parse::<usize>().unwrap()].map(checksum);
            match event {
                Event::Edit(thing, to) => world[thing] = to,
                Event::NewRecorder(version) => recorder = version,
                Event::GreatestAge(age) => greatest_age = age,
                Event::Pass(units) => {
                    let version = |thing: usize| world[thing].unwrap_or(0);
                    let dependencies = (0..KINDS.len()).map(|thing| (key(thing), checksum(version(thing)))).collect();
                    let mut passes = Passes { dependencies, units: Vec::new() };
                    for (unit, used) in units {
                        let seen = used.iter().map(|&thing| (thing, version(thing))).collect();
                        logs[unit].push(Entry::Passed { seen, time, recorder });
                        passes.units.push((unit.to_string(), 1, used.into_iter().collect()));
                    }
                    store.update(&scope, |records| records.add(&passes, time, recorder)).unwrap();
                }
                Event::NonPass(unit, non_pass) => {
                    let revokes = matches!(non_pass, NonPass::Failed | NonPass::Retried);
                    logs[unit].push(if revokes { Entry::Failed(world) } else { Entry::Unrecorded });
                    let (name, current) = (unit.to_string(), current(world));
                    store.update(&scope, |records| records.add_outcome(&name, non_pass, &current, time)).unwrap();
                }
            }
            let (records, not_before) = (store.records(&scope).unwrap(), time.saturating_sub(greatest_age));
            let selector = Selector::new(&records, &current(world), recorder, not_before);
            for (unit, log) in logs.iter().enumerate() {
                let reason = selector.decide(&unit.to_string());
                let expected = may_skip(log, &world, recorder, not_before);
                prop_assert_eq!(!reason.runs(), expected, "unit {} at {}: {:?}", unit, time, reason);
                if let Reason::Changed { keys, count } = reason {
                    let explains = |entry: &Entry| matches!(entry, Entry::Passed { seen, .. } if {
                        let differs = |thing: &&usize| !still_matches(&Seen::from([(**thing, seen[*thing])]), &world);
                        seen.keys().filter(differs).map(|thing| key(*thing)).eq(keys.iter().cloned())
                    });
                    prop_assert!(count > 0 && count == keys.len() && log.iter().any(explains), "{:?}", keys);
                }
            }
        }
    }
}
