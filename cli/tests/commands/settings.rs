//! Flags, variables, `ekstazi.toml` and the project root.

use crate::project::Project;

const EVERY_TEST: &str = "Idle Mode Tax";

#[test]
fn a_mistake_is_a_usage_error_that_says_what_to_do() {
    let project = Project::new();
    project.run("EKSTAZI_TRACK=line").exits(2).ran("").says("EKSTAZI_TRACK is `line`").says("method, class, module");
    project.run("EKSTAZI_READ_ONLY=ture").exits(2).says("1 or 0");
    project.run("EKSTAZI_COLOR=red").exits(2).says("auto, always, never");
    project.run("--verfy").exits(2).ran("").says("--verify");
    project.run("--all --verify").exits(2).ran("");
    project.ekstazi("stats").exits(2).says("'status'");
    project.ekstazi("run").exits(2).says("contains no project").says("after `--`");
    project.ekstazi("-C nowhere status").exits(2).says("cannot enter nowhere");
    project.write("ekstazi.toml", "alway-run = []");
    project.run("").exits(2).ran("").says("ekstazi.toml").says("alway-run").says("always-run");
}

#[test]
fn flags_come_before_variables_and_variables_before_the_file() {
    let project = Project::recorded();
    project.write("ekstazi.toml", "track = \"class\"\nread-only = true");
    project.run("").ran(EVERY_TEST).says("the level of tracking changed");
    project.run("EKSTAZI_TRACK=method").ran("");
    project.run("EKSTAZI_TRACK=module --track method").ran("");
    project.run("EKSTAZI_READ_ONLY=0").ran(EVERY_TEST);
    project.run("EKSTAZI_TRACK=").ran("");
    for options in ["EKSTAZI_ALL=1", "EKSTAZI_VERIFY=1", "EKSTAZI_NO_SMART_CHECKSUMS=1", "--no-smart-checksums"] {
        project.run(options).ran(EVERY_TEST);
    }
    project.run("EKSTAZI_STORE=elsewhere").ran(EVERY_TEST);
    project.run("EKSTAZI_STORE=elsewhere --store .ekstazi").ran("");
}

#[test]
fn colour_is_for_terminals_unless_asked_for() {
    let project = Project::new();
    project.run("").never_mentions("\x1b");
    project.run("EKSTAZI_COLOR=always").says("\x1b[32m   Selected");
    project.run("EKSTAZI_COLOR=always --color never").never_mentions("\x1b");
}

#[test]
fn skip_runs_the_plain_command() {
    let project = Project::recorded();
    assert_eq!(project.run("EKSTAZI_SKIP=1 EKSTAZI_RUN=outer").exits(0).ran(EVERY_TEST).stderr, "");
}

#[test]
fn the_root_is_the_nearest_folder_with_settings_inside_the_work_tree() {
    let project = Project::new();
    project.write("../ekstazi.toml", "not read");
    project.run("").exits(0);
    let place = format!("store    {}", project.root.join(".ekstazi").display());
    project.ekstazi("-C data status").prints(&place).prints("3 records");

    project.write("ekstazi.toml", "");
    project.write("part/tests/Part", "text part.txt");
    project.ekstazi("MODULE=part -C part run -- sh ../runner.sh").exits(0).ran("Part");
    project.ekstazi("why Part").prints("file part/part.txt");
}

#[test]
fn a_declared_input_that_changed_is_named() {
    let project = Project::new();
    project.write("ekstazi.toml", "[[inputs]]\ntests = [\"Idle\"]\npaths = [\"native\"]\nvariables = [\"API_*\"]");
    project.write("native/table.bin", "one");
    project.run("API_TOKEN=1").ran(EVERY_TEST);
    project.write("native/table.bin", "two");
    project.run("API_TOKEN=1").ran("Idle").says("native/table.bin");
    project.run("API_TOKEN=2").ran("Idle").says("API_TOKEN");
    project.write("native/new.bin", "");
    project.run("API_TOKEN=2").ran("Idle");
    project.run("API_TOKEN=2").ran("");
}

#[test]
fn a_pass_with_an_ignored_variable_is_invalid_once_it_is_no_longer_ignored() {
    let project = Project::new();
    project.write("tests/Mode", "variable MODE");
    project.write("ekstazi.toml", "ignore-variables = [\"MODE\"]");
    project.run("MODE=needed").exits(0);
    project.write("ekstazi.toml", "");
    project.run("").exits(1);
}

#[test]
fn a_tilde_is_the_home_folder_wherever_a_path_is_given() {
    let project = Project::new();
    let run =
        |words: &str| project.ekstazi(&format!("HOME={} {words} -- sh runner.sh", project.scratch.path().display()));
    run("EKSTAZI_CACHE_DIR=~/own-cache run --store=~/a --json=~/a.json --junit=~/a.xml").exits(0);
    run("EKSTAZI_STORE=~/b EKSTAZI_JSON=~/b.json run").exits(0);
    run("select --plan=~/plan.json").exits(0);
    run("EKSTAZI_PLAN=~/plan.json run --shard 1/1").exits(0);
    project.write(".ekstazirc", "root.dir=~/c");
    run("run").exits(0);
    project.write("ekstazi.toml", "store = '~/d'");
    run("run").exits(0);
    for name in ["own-cache", "a", "a.json", "a.xml", "b", "b.json", "plan.json", "c", "d"] {
        assert!(project.scratch.path().join(name).exists(), "{name}");
    }
    assert!(!project.root.join("~").exists());
    run("run --store=~alice/a").exits(2).ran("").says("write the path in full");
}

#[test]
fn no_error_repeats_a_value_that_may_be_secret() {
    let project = Project::new();
    for words in [
        "EKSTAZI_TRACK=VALUE run -- true",
        "EKSTAZI_ALL=VALUE run -- true",
        "EKSTAZI_STORE=VALUE status",
        "run --budget VALUE -- true",
        "run --track=VALUE -- true",
        "run --all=VALUE -- true",
        "run --remot=VALUE -- true",
        "run --store VALUE -- true",
        "store push VALUE",
        "store prune --max-size VALUE",
        "store prune --max-age VALUE",
        "VALUE",
        "run VALUE",
        "run -- DB_PW=hunter2 true",
        "run -- 'mvn test -Dpassword=hunter2'",
    ] {
        let ran = project.ekstazi(&words.replace("VALUE", "https://ci:hunter2@host"));
        assert_ne!(ran.says("error").never_mentions("hunter2").code, Some(0));
    }
    project.ekstazi("EKSTAZI_REMOTE=https://ci:hunter2@host run --help").exits(0).never_mentions("hunter2");
    project.write("ekstazi.toml", "\nremote = https://ci:hunter2@host");
    project.run("").exits(2).says("line 2").says("`remote`").never_mentions("hunter2");
}

#[cfg(target_os = "linux")]
#[test]
fn values_and_paths_that_are_not_utf8_are_told_apart() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let project = Project::new();
    project.write("tests/Idle", r"text $(printf 'caf\351')");
    let write = |name: &[u8]| std::fs::write(project.root.join(OsStr::from_bytes(name)), "").unwrap();
    let run = |mode: &[u8]| {
        let mut command = project.command("-v run -- sh runner.sh");
        String::from_utf8(command.env("MODE", OsStr::from_bytes(mode)).output().unwrap().stderr).unwrap()
    };
    run(b"\xe9");
    write(b"caf\xe8");
    assert!(run(b"\xe9").contains("Selected 0 of 3"));
    write(b"caf\xe9");
    let said = run(b"\xe8");
    assert!(said.contains("variable MODE changed") && said.contains(r"file caf\xe9 changed"), "{said}");
}
