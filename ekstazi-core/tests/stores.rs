//! A store of each format opens whole. The samples are never written again: a new format adds one beside them.

use std::path::Path;

use ekstazi_core::internal::{Key, Kind, Outcome, Reason, Selector, Store};

/// `Tax` passed with two versions of a file. `Mode` passed, and then failed with another value of its variable.
#[test]
fn format_1_keeps_its_records_its_failure_and_its_report() {
    let store = Store::at(Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata/formats/store-1"));
    let [report] = &store.reports().unwrap()[..] else { panic!("there is one scope") };
    let outcomes: Vec<_> = report.units.iter().map(|unit| (unit.name.as_str(), unit.outcome.clone())).collect();
    assert_eq!(outcomes, [("Mode", Some(Outcome::Failed)), ("Tax", None)]);

    let records = store.records(&report.scope).unwrap();
    assert_eq!(records.count(), 3);
    assert!(records.dependencies_of("Tax").any(|key| *key == Key::new(Kind::File, "data/rate.txt")));
    assert!(records.dependencies_of("Mode").any(|key| *key == Key::new(Kind::Variable, "MODE")));
    assert_eq!(Selector::new(&records, &|_: &Key| None, 1, 0).decide("Mode"), Reason::Failed);
}
