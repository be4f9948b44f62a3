//! The public API, used as another tool would.

use std::fs;
use std::sync::Mutex;
use std::time::Duration;

use ekstazi_core::{Checksum, Dependency, Outcome, Reason, Selection, Store, Suite};
use tempfile::TempDir;

fn project() -> (TempDir, Store) {
    let folder = TempDir::with_prefix("café ").unwrap();
    fs::create_dir(folder.path().join("data")).unwrap();
    fs::write(folder.path().join("data/rate.txt"), "20").unwrap();
    let store = Store::open(folder.path()).unwrap();
    (folder, store)
}

fn pass(used: impl IntoIterator<Item = Dependency>) -> Outcome {
    Outcome::passed(Duration::from_millis(30), used)
}

/// Runs the one test `a` if it is selected, and gives the decision in words.
fn run(suite: Suite, outcome: Outcome) -> String {
    let selection = suite.select(["a"]).unwrap();
    let decision = selection.decisions()[0].clone();
    if decision.runs() {
        selection.record("a", outcome);
    }
    selection.save().unwrap();
    if decision.runs() { decision.to_string() } else { "skipped".into() }
}

#[test]
fn each_kind_of_dependency_selects_only_its_test() {
    let (folder, store) = project();
    let schema = Mutex::new("one");
    let uses = [
        ("file", Dependency::file("data/rate.txt")),
        ("absent", Dependency::absent("local.txt")),
        ("listing", Dependency::listing("data")),
        ("variable", Dependency::variable("MODE")),
        ("table", Dependency::custom("table", "a:b")),
    ];
    let selected = |mode: &str| {
        let table = |name: &str| Some(Checksum::of([name, &schema.lock().unwrap()].concat()));
        let suite = store.suite("t", "s").environment([("MODE", mode)]).kind("table", table);
        let selection = suite.select(uses.iter().map(|(test, _)| *test)).unwrap();
        let reasons = selection.decisions().iter().filter(|decision| decision.runs()).map(|decision| {
            let (test, used) = uses.iter().find(|(test, _)| *test == decision.test()).unwrap();
            selection.record(test, pass([used.clone()]));
            format!("{test}: {decision}")
        });
        let reasons: Vec<String> = reasons.collect();
        assert_eq!(selection.save().unwrap().unrecorded, []);
        reasons
    };
    assert_eq!(selected("a").len(), 5);
    assert!(selected("a").is_empty());
    fs::write(folder.path().join("data/rate.txt"), "21").unwrap();
    assert_eq!(selected("a"), ["file: file data/rate.txt changed"]);
    fs::write(folder.path().join("local.txt"), "").unwrap();
    let selection = store.suite("t", "s").read_only(true).select(["absent"]).unwrap();
    let reason = selection.decisions()[0].reason();
    assert!(matches!(reason, Reason::Changed { dependencies, .. } if dependencies == [Dependency::file("local.txt")]));
    assert_eq!(selection.decisions()[0].expected_duration(), Some(Duration::from_millis(30)));
    fs::rename(folder.path().join("local.txt"), folder.path().join("data/new.txt")).unwrap();
    assert_eq!(selected("a"), ["listing: the listing of data changed"]);
    assert_eq!(selected("b"), ["variable: variable MODE changed"]);
    *schema.lock().unwrap() = "two";
    assert_eq!(selected("b"), ["table: table a:b changed"]);
}

#[test]
fn a_global_input_the_version_and_run_all_reach_every_test() {
    let (_folder, store) = project();
    let suite = |flags: &str| store.suite("t", "s").setting("flags", flags);
    assert_eq!(run(suite("-a"), pass([])), "no record yet");
    assert_eq!(run(suite("-b"), pass([])), "setting flags changed");
    assert_eq!(run(suite("-a"), pass([])), "skipped");
    assert_eq!(run(suite("-a").version(1).read_only(true), pass([])), "its record is too old");
    assert_eq!(run(store.suite("t", "other"), pass([])), "no record yet");
    assert_ne!(run(suite("-a").run_all(true), Outcome::failed()), "skipped");
    assert_eq!(run(suite("-a"), pass([])), "failed last time");
}

#[test]
fn a_pass_with_uncertain_dependencies_is_not_recorded() {
    let (folder, store) = project();
    let why_unrecorded = |outcome: Option<Outcome>, meanwhile: &dyn Fn()| {
        let selection = store.suite("t", "s").kind("dark", |_| None).select(["a"]).unwrap();
        assert!(selection.decisions()[0].runs());
        meanwhile();
        outcome.into_iter().for_each(|outcome| selection.record("a", outcome));
        selection.save().unwrap().unrecorded.remove(0).1
    };
    let (rate, path) = (|| Some(pass([Dependency::file("data/rate.txt")])), folder.path().join("data/rate.txt"));
    assert_eq!(why_unrecorded(None, &|| ()), "no outcome was recorded");
    assert_eq!(why_unrecorded(Some(Outcome::inconclusive("filtered")), &|| ()), "filtered");
    assert_eq!(why_unrecorded(Some(pass([Dependency::custom("dark", "x")])), &|| ()), "dark x cannot be read");
    assert_eq!(why_unrecorded(Some(pass([Dependency::custom("unknown", "x")])), &|| ()), "unknown x cannot be read");
    assert_eq!(why_unrecorded(rate(), &|| fs::write(&path, "21").unwrap()), "data/rate.txt changed during the run");
    assert_eq!(why_unrecorded(rate(), &|| fs::remove_file(&path).unwrap()), "file data/rate.txt does not exist");
    run(store.suite("t", "s"), pass([Dependency::outside("server:db")]));
    assert_eq!(run(store.suite("t", "s"), pass([])), "always runs: it uses server db, which cannot be traced");
}

#[test]
fn a_custom_thing_that_changes_during_the_run_prevents_the_record() {
    let (_folder, store) = project();
    let state = Mutex::new("one");
    let suite = || store.suite("t", "s").kind("table", |_| Some(Checksum::of(*state.lock().unwrap())));
    run(suite(), pass([Dependency::custom("table", "x")]));
    let selection = suite().run_all(true).select(["a"]).unwrap();
    *state.lock().unwrap() = "two";
    selection.record("a", pass([Dependency::custom("table", "x")]));
    assert_eq!(selection.save().unwrap().unrecorded.len(), 1);
}

#[test]
fn a_failure_from_another_thread_survives_a_forgotten_save() {
    let (_folder, store) = project();
    run(store.suite("t", "s"), pass([]));
    let selection: Selection = store.suite("t", "s").select(["a", "a"]).unwrap();
    assert_eq!(selection.decisions().iter().map(|it| it.reason()).collect::<Vec<_>>(), [Reason::Unchanged]);
    std::thread::scope(|scope| _ = scope.spawn(|| selection.record("a", Outcome::failed())));
    drop(selection);
    assert_eq!(run(store.suite("t", "s"), pass([])), "failed last time");
}

#[test]
fn a_mistake_is_an_error_that_names_it() {
    let (folder, store) = project();
    assert!(Store::open(folder.path().join("none")).unwrap_err().to_string().contains("none"));
    assert!(store.suite("t", "s").kind("a:b", |_| None).select(["a"]).unwrap_err().to_string().contains("colon"));
    let selection = store.suite("t", "s").select(["a"]).unwrap();
    ["a", "typo"].iter().for_each(|test| selection.record(test, pass([])));
    assert!(selection.save().unwrap_err().to_string().contains("`typo`"));
    assert_eq!(run(store.suite("t", "s"), pass([])), "skipped");

    let selection = Store::open_in(folder.path(), "data/rate.txt").unwrap().suite("t", "s").select(["a"]).unwrap();
    assert!(selection.decisions()[0].runs() && selection.warnings()[0].contains("rate.txt"));
    assert!(selection.save().unwrap_err().to_string().contains("rate.txt"));
}
