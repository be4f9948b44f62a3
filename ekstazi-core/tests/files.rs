//! Which of the files that a test touched become its dependencies.

use std::path::PathBuf;
use std::time::Duration;
use std::{fs, thread};

use ekstazi_core::config::Options;
use ekstazi_core::inputs::{Inputs, TestEnvironment};
use ekstazi_core::model::{Scope, ScopeReport};
use ekstazi_core::project::Project;
use ekstazi_core::run::{Observer, Run};
use ekstazi_core::trace::{Input, Trace};
use tempfile::TempDir;

struct Silent;

impl Observer for Silent {
    fn selected(&self, _: &ScopeReport, _: &Options) {}
    fn warn(&self, _: &str, _: &Options) {}
}

/// A project with the file `data/in`, whose tests have just started.
struct Started {
    _folder: TempDir,
    root: PathBuf,
    inputs: Inputs,
}

impl Started {
    fn new(settings: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir_all(folder.path().join("app/data")).unwrap();
        fs::write(folder.path().join("app/data/in"), "1").unwrap();
        fs::write(folder.path().join("app/ekstazi.toml"), settings).unwrap();
        let project = Project::open(&folder.path().join("app"), None).unwrap();
        let (root, options) = (project.root.clone(), Options::from(&project.settings));
        let run = Run::start(project, options, folder.path().join("run"), Box::new(Silent)).unwrap();
        let inputs = run.inputs(&Scope::new("any", "app", "test"), &TestEnvironment::default());
        // The file system's clock lags a little, by less than a test process needs to start.
        thread::sleep(Duration::from_millis(30));
        Self { _folder: folder, root, inputs }
    }

    fn write(&self, path: &str) -> &Self {
        fs::write(self.root.join(path), "2").unwrap();
        self
    }

    /// The file dependencies of the unit `A`, which is open from the start, or why it cannot be recorded.
    /// Lines have `;` between them, and those that start with an action are about a file in the project.
    fn dependencies(&self, lines: &str) -> String {
        let line = |line: &str| match *line.split(' ').collect::<Vec<_>>() {
            [action, found @ ("absent" | "file" | "folder"), path] => {
                ekstazi_base::lines::join(["file", action, found, self.root.join(path).to_str().unwrap()])
            }
            ref fields => ekstazi_base::lines::join(fields),
        };
        let text: String =
            format!("ekstazi-trace 1; begin A 0; {lines}; end A 0; exit").split("; ").map(line).collect();
        let trace = Trace::parse(text.as_bytes());
        assert_eq!(trace.unrecordable, None);
        let mut names = Vec::new();
        for id in trace.closure([trace.units["A"].context]).into_iter().flat_map(|context| &context.uses) {
            let Input::File(used) = &trace.uses[*id].input else { continue };
            match self.inputs.file_keys(used, &trace.outputs) {
                Ok(keys) => names.extend(keys.into_iter().map(|key| format!("{:?} {}", key.kind, key.name))),
                Err(why) => return format!("unrecorded: {why}"),
            }
        }
        names.join(", ")
    }
}

#[test]
fn each_kind_of_look_depends_on_what_it_saw() {
    let lines = "read file data/in; measure file data/../data/in; probe folder data; list folder data; read absent no";
    assert_eq!(
        Started::new("").dependencies(lines),
        "File data/in, Size data/in, Presence data, Listing data, File no"
    );
}

#[test]
fn a_scratch_file_is_no_input() {
    let started = Started::new("");
    started.write("out").write("data/in");
    assert_eq!(started.dependencies("write absent out; read file out"), "");
    assert_eq!(started.dependencies("replace file data/in; read file data/in"), "");
    assert_eq!(started.dependencies("write absent work; read file work/deep/gone"), "");
    assert_eq!(started.dependencies("write file data/in"), "");
}

#[test]
fn a_reader_of_another_units_output_inherits_its_inputs() {
    let writer = "end A 0; begin B 0; read file data/in; write absent out; end B 0; begin A 0";
    let started = Started::new("");
    assert_eq!(started.write("out").dependencies(&format!("{writer}; read file out")), "File data/in");
    assert_eq!(started.dependencies(writer), "");
}

#[test]
fn an_input_that_changes_during_the_run_leaves_its_readers_unrecorded() {
    let started = Started::new("");
    started.write("data/in").write("data/new");
    for (lines, path) in [
        ("read file data/in", "data/in"),
        ("measure file data/in", "data/in"),
        ("read file data/in; replace file data/in", "data/in"),
        ("write file data/in; read file data/in", "data/in"),
        ("list folder data", "data"),
        ("probe absent data/new", "data/new"),
        ("read file data/gone; remove file data/gone", "data/gone"),
    ] {
        assert_eq!(started.dependencies(lines), format!("unrecorded: {path} changed during the run"), "{lines}");
    }
}

#[test]
fn a_look_before_a_write_still_counts() {
    let started = Started::new("");
    started.write("cache").write("data/in");
    assert_eq!(started.dependencies("probe absent cache; write absent cache; read file cache"), "Leftover cache");
    assert_eq!(started.dependencies("probe absent cache; replace absent cache"), "Leftover cache");
    assert_eq!(started.dependencies("probe absent lock; write absent lock; remove file lock"), "Presence lock");
    assert_eq!(started.dependencies("probe file data/in; replace file data/in"), "Presence data/in");
}

#[test]
fn ignored_paths_and_our_own_files_are_no_inputs() {
    let lines = "read file data/in; list folder .ekstazi; read file .ekstazi/.gitignore";
    assert_eq!(Started::new("ignore-paths = [\"data\"]").dependencies(lines), "");
}

#[test]
fn a_store_among_the_users_files_does_not_hide_them() {
    let started = Started::new("store = \"data\"");
    assert_eq!(started.dependencies("read file data/in; probe folder data"), "File data/in, Presence data");
}
