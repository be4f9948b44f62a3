//! A store of each format opens whole. The samples are never written again: a new format adds one beside them.

use std::path::Path;

use ekstazi_base::{Checksum, paths_in};
use ekstazi_core::model::{Key, Kind, Outcome, Reason, Scope};
use ekstazi_core::select::Selector;
use ekstazi_core::store::{Bundle, NonPass, ObjectName, Passes, Records, Store};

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

/// Through the library, `tax` passed with a file and a variable, and `bill` with the file alone. The checksums of the
/// variable and of the suite's setting are not keyed.
#[test]
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), ignore = "the sample's scope is for Linux on x86-64")]
fn format_1_still_skips_its_tests_and_a_failure_revokes_its_passes() {
    let project = tempfile::tempdir().unwrap();
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata/formats/store-1-library");
    for file in paths_in(&sample).flat_map(|scope| paths_in(&scope)) {
        let copy = project.path().join(".ekstazi").join(file.strip_prefix(&sample).unwrap());
        std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
        std::fs::copy(file, copy).unwrap();
    }
    std::fs::write(project.path().join("rates.txt"), "19").unwrap();
    let store = ekstazi_core::Store::open(project.path()).unwrap();
    let suite = |role: &str, region: &str| {
        let prelude = format!("set search_path = shop; set role = {role}");
        store.suite("sql", "queries").setting("prelude", prelude).environment([("REGION_ID", region)])
    };
    let running = |role, region| {
        let selection = suite(role, region).select(["bill", "tax"]).unwrap();
        let mut tests = Vec::from_iter(selection.decisions().iter().filter(|it| it.runs()).map(|it| it.test()));
        tests.sort_unstable();
        tests.join(" ")
    };
    assert_eq!(running("clerk7", "eu-west-7f3a"), "");
    assert_eq!(running("clerk7", "eu-west-0000"), "tax");
    assert_eq!(running("admin1", "eu-west-7f3a"), "bill tax");

    let selection = suite("clerk7", "eu-west-7f3a").select(["bill", "tax"]).unwrap();
    selection.record("tax", ekstazi_core::Outcome::failed());
    selection.save().unwrap();
    let records = Store::at(project.path().join(".ekstazi")).records(&Scope::new("sql", "queries", "sql")).unwrap();
    assert_eq!(records.count(), 1);
}

/// Its files have the same envelope as a store's.
#[test]
fn an_object_of_format_1_keeps_its_records() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata/formats/remote-1");
    let file = std::fs::read_dir(folder).unwrap().next().unwrap().unwrap();
    let name = ObjectName::parse(file.file_name().to_str().unwrap()).unwrap();
    assert_eq!(Bundle::decode(&name, &std::fs::read(file.path()).unwrap()).unwrap().count(), 3);
}

/// `Shop` passed with a key of each kind that format 2 adds. `Till` failed.
#[test]
fn format_2_keeps_its_kinds_of_keys_and_its_failure() {
    let formats = Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata/formats");
    let records = Store::at(formats.join("store-2")).records(&Scope::new("jvm", "app", "test")).unwrap();
    let kinds: Vec<Kind> = records.dependencies_of("Shop").map(|key| key.kind).collect();
    assert!([Kind::ParsedFile, Kind::ParsedResource, Kind::Index].iter().all(|kind| kinds.contains(kind)));
    let same = |_: &Key| Some(Checksum::of("same"));
    let decide = |unit| Selector::new(&records, &same, 1, 0).decide(unit);
    assert_eq!((decide("Shop"), decide("Till")), (Reason::Unchanged, Reason::Failed));

    let file = paths_in(&formats.join("remote-2")).next().unwrap();
    let name = ObjectName::parse(file.file_name().unwrap().to_str().unwrap()).unwrap();
    assert_eq!(Bundle::decode(&name, &std::fs::read(&file).unwrap()).unwrap().count(), 1);
}

#[test]
fn a_store_stops_growing_over_a_thousand_runs() {
    let folder = tempfile::tempdir().unwrap();
    let (store, scope) = (Store::at(folder.path().to_owned()), Scope::new("jvm", "app", "test"));
    let run = |time: u64| {
        // Each run renames some code, edits more, and fails a test.
        let key = |at: u64| Key::new(Kind::Code, format!("method {:04}", at + time / 4));
        let dependencies = (0..20).map(|at| (key(at), Checksum::of(format!("{at} {}", (time + at) / 3)))).collect();
        let units = (0..4).map(|unit| (format!("Test{unit}"), 1, (unit..20).step_by(2).collect())).collect();
        let passes = Passes { dependencies, units };
        let current = |key: &Key| passes.dependencies.iter().find(|it| it.0 == *key).map(|it| it.1);
        let change = |records: &mut Records| {
            records.add(&passes, 1_000_000 + time, 1);
            records.add_outcome(&format!("Test{}", time % 4), NonPass::Failed, &current, 1_000_000 + time);
        };
        store.update(&scope, change).unwrap();
        store.size().unwrap()
    };
    let sizes: Vec<u64> = (0..1000).map(run).collect();
    let (early, late) = (sizes[..200].iter().max().unwrap(), sizes[200..].iter().max().unwrap());
    assert!(late * 10 <= early * 11, "{early} grew to {late}");
}
