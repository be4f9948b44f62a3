//! A scratch project whose tests `runner.sh` runs.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

/// `Tax` reads a file, `Mode` reads a variable, and `Idle` reads nothing.
pub struct Project {
    pub scratch: TempDir,
    pub root: PathBuf,
}

/// The result of a command.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub tests: String,
}

impl Project {
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        fs::create_dir(scratch.path().join("tmp")).unwrap();
        let root = scratch.path().canonicalize().unwrap().join("café app");
        let project = Self { scratch, root };
        project.write(".git/HEAD", "");
        project.write("runner.sh", include_str!("runner.sh"));
        project.write("data/rate.txt", "20");
        project.write("tests/Tax", "[ \"$(text data/rate.txt)\" != broken ]");
        project.write("tests/Mode", "[ \"$(variable MODE)\" != broken ]");
        project.write("tests/Idle", "true");
        project
    }

    /// A project whose tests have all passed once.
    pub fn recorded() -> Self {
        let project = Self::new();
        project.run("").exits(0).ran("Idle Mode Tax");
        project
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// The binary with these words. As in a shell, leading `NAME=value` words set variables.
    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ekstazi"));
        command.current_dir(&self.root).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        for (name, place) in [("TMPDIR", "tmp"), ("EKSTAZI_CACHE_DIR", "cache"), ("RAN", "ran")] {
            command.env(name, self.scratch.path().join(place));
        }
        let words = shlex::split(words).unwrap();
        let variables: Vec<_> = words.iter().map_while(|word| word.split_once('=')).collect();
        command.args(&words[variables.len()..]).envs(variables);
        command
    }

    pub fn ekstazi(&self, words: &str) -> Ran {
        let log = self.scratch.path().join("ran");
        fs::write(&log, "").unwrap();
        let Output { status, stdout, stderr } = self.command(words).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let tests = fs::read_to_string(log).unwrap().lines().collect::<Vec<_>>().join(" ");
        Ran { code: status.code(), stdout, stderr, tests }
    }

    /// Runs the tests through `ekstazi run`, with these variables and options.
    pub fn run(&self, options: &str) -> Ran {
        let (variables, flags): (Vec<&str>, Vec<&str>) = options.split(' ').partition(|word| word.contains('='));
        self.ekstazi(&format!("{} run {} -- sh runner.sh", variables.join(" "), flags.join(" ")))
    }

    /// The files of the store with their bytes.
    pub fn store(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let entries = walkdir::WalkDir::new(self.root.join(".ekstazi")).sort_by_file_name().into_iter().flatten();
        let files = entries.filter(|entry| entry.file_type().is_file());
        files.map(|file| (file.path().to_owned(), fs::read(file.path()).unwrap())).collect()
    }

    pub fn stored(&self, name: &str) -> PathBuf {
        self.store().into_iter().map(|(path, _)| path).find(|path| path.ends_with(name)).unwrap()
    }

    #[track_caller]
    pub fn assert_no_temporary_folder_is_left(&self) {
        assert_eq!(fs::read_dir(self.scratch.path().join("tmp")).unwrap().count(), 0);
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    /// Checks the names that the tests themselves logged.
    #[track_caller]
    pub fn ran(&self, tests: &str) -> &Self {
        assert_eq!(self.tests, tests, "{self:#?}");
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.stderr.contains(text), "no {text:?} in\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(&self, text: &str) -> &Self {
        assert!(self.stdout.contains(text), "no {text:?} in\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn never_mentions(&self, text: &str) -> &Self {
        assert!(!self.stdout.contains(text) && !self.stderr.contains(text), "{text:?} in {self:#?}");
        self
    }
}
