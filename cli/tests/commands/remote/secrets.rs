//! What must not reach a remote or the output.

use std::fs;

use ekstazi_base::{Checksum, now};
use ekstazi_core::model::{Key, Kind, Scope};
use ekstazi_core::store::{NonPass, Passes, Store};

use super::{ALL, job};
use crate::cache::Cache;
use crate::project::Project;

const KEY: &str = "EKSTAZI_SECRET_KEY=made-up-and-long-enough";

fn contains_bytes(cache: &Cache, bytes: &[u8]) -> bool {
    cache.state().content.values().any(|value| value.windows(bytes.len()).any(|window| window == bytes))
}

/// A job whose runner also reports these variables, and whose test `Login` reads them.
fn reading(remote: &str, names: &str) -> Project {
    let project = job(remote);
    project.write("runner.sh", include_str!("../runner.sh").replace("API_TOKEN", names));
    project.write("tests/Login", format!("for name in {names}; do variable $name; done > /dev/null; true"));
    project
}

#[test]
fn only_a_plainly_harmless_value_has_a_checksum_that_can_be_guessed() {
    let cache = Cache::start();
    let secrets =
        [("DB", "Server=db;Uid=app;Pwd=x"), ("GO", "app:pw@tcp(db)/app"), ("DB_PW", "one"), ("GH_PAT", "two")];
    let variables = secrets.map(|(name, value)| format!("{name}={value}")).join(" ");
    reading(&cache.address, "DB GO DB_PW GH_PAT").run(&format!("{variables} MODE=fast")).says("Pushed 4 records");
    assert!(contains_bytes(&cache, Checksum::of("fast").as_bytes()));
    assert!(secrets.iter().all(|(_, value)| !contains_bytes(&cache, Checksum::of(value).as_bytes())));
}

#[test]
fn a_shared_key_lets_other_machines_skip_and_its_absence_is_named() {
    let cache = Cache::start();
    let run = |variables: &str| reading(&cache.address, "DB_PW").run(&format!("MODE=fast {variables}"));
    run("DB_PW=a").never_mentions("another key");
    run("DB_PW=a").ran("Login").says("1 test runs only because").says("variable DB_PW").says("set EKSTAZI_SECRET_KEY");
    run("DB_PW=a EKSTAZI_SECRET_KEY=short").ran("Login").says("fewer than 16");
    run("").ran("Login").never_mentions("another key");
    run(&format!("DB_PW=a {KEY}")).ran("Login").never_mentions("made-up");
    run(&format!("DB_PW=a {KEY}")).ran("");
    assert!(!contains_bytes(&cache, b"made-up"));

    let project = reading("off", "DB_PW");
    project.run(&format!("DB_PW=a {KEY}"));
    project.run(&format!("DB_PW=b {KEY}")).ran("Login").never_mentions("another key");
}

#[test]
fn a_file_of_secrets_is_an_input_under_the_key() {
    let project = job("off");
    project.write("tests/Login", "text .env > /dev/null");
    project.write(".env", "DB_PW=one");
    project.run("");
    project.run("").ran("");
    project.run(KEY).ran("Login").says("such as file .env were recorded under another key");
    project.write(".env", "DB_PW=two");
    project.run(KEY).ran("Login");
}

#[test]
fn our_own_credentials_are_no_input() {
    let names = ["EKSTAZI_AWS_SECRET_ACCESS_KEY", "EKSTAZI_REMOTE_TOKEN"];
    let project = reading("off", &names.join(" "));
    project.write("tests/Walk", "trace use variables ''");
    project.run(&names.map(|name| format!("{name}=one")).join(" ")).ran("Idle Login Mode Tax Walk");
    project.run(&names.map(|name| format!("{name}=two")).join(" ")).ran("");
}

#[test]
fn the_unkeyed_checksums_of_an_old_store_are_not_pushed() {
    let (cache, old) = (Cache::start(), Project::new());
    let dependencies = vec![
        (Key::new(Kind::Variable, "DB_PW"), Checksum::of("hunter2")),
        (Key::new(Kind::GlobalInput, "JVM options"), Checksum::of("-javaagent:a.jar=hunter2")),
        (Key::new(Kind::Variables, ""), Checksum::of("a group with hunter2")),
        (Key::new(Kind::Variable, "CI"), Checksum::of("true")),
        (Key::new(Kind::GlobalInput, "the JDK"), Checksum::of("17")),
    ];
    let units = [("A", vec![0]), ("B", vec![1]), ("C", vec![2]), ("Harmless", vec![3, 4])];
    let passes = Passes { dependencies, units: units.map(|(unit, used)| (unit.to_owned(), 1, used)).into() };
    let change = |records: &mut ekstazi_core::store::Records| {
        records.add(&passes, now(), 1);
        records.add_outcome("Idle", NonPass::Failed, &|_: &Key| None, now());
    };
    Store::at(old.root.join(".ekstazi")).update(&Scope::new("shell", "app", "test"), change).unwrap();
    old.ekstazi(&format!("store push --remote {}", cache.address)).exits(0).says("Pushed 1 record ");
    assert!(passes.dependencies[..3].iter().all(|(_, checksum)| !contains_bytes(&cache, checksum.as_bytes())));
    job(&cache.address).run("").ran(ALL).says("failed last time");
}

#[test]
fn a_login_in_the_name_of_a_server_is_neither_stored_nor_shown() {
    let cache = Cache::start();
    let project = job(&cache.address);
    project.write("tests/Query", "trace use outside server:pg://app:hunter2@db/app");
    project.run("").says("Pushed");
    project.run("").ran("Query").says("pg://db/app").never_mentions("hunter2");
    assert!(!contains_bytes(&cache, b"hunter2"));
}

#[test]
fn a_mistyped_address_is_refused_and_never_printed() {
    const MISTAKE: &str = "http:/ci:hunter2@127.0.0.1";
    let (plain, set) = (Project::new(), job(MISTAKE));
    for ran in [plain.run(&format!("--remote {MISTAKE}")), plain.run(&format!("EKSTAZI_REMOTE={MISTAKE}")), set.run("")]
    {
        ran.exits(2).says("mistyped address").says("https://HOST/PATH").never_mentions("hunter2");
    }
    for command in ["doctor", "status", "store push", "select --json -- sh runner.sh"] {
        set.ekstazi(command).never_mentions("hunter2");
    }
    assert!(!plain.root.join("http:").exists() && !set.root.join("http:").exists());
}

#[test]
fn a_tilde_is_the_home_folder() {
    let project = job("~/records");
    project.run(&format!("HOME={}", project.scratch.path().display())).says("Pushed");
    assert_eq!(fs::read_dir(project.scratch.path().join("records")).unwrap().count(), 1);
    assert!(!project.root.join("~").exists());
}
