//! A temporary folder with a JDK to build things in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use ekstazi_base::FileCache;
use ekstazi_jvm::program::Program;
use ekstazi_jvm::{ClasspathEntry, Role};
use ekstazi_toolchains::{default_jdk, trial};
use libtest_mimic::Trial;
use tempfile::TempDir;

pub const FACTS_SOURCE: &str = include_str!("../../../../testdata/formats/classfile/Facts.java");

pub struct Workshop {
    pub jdk: PathBuf,
    folder: TempDir,
}

/// Trials on the default JDK, each named for its function.
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        vec![$(crate::workshop::on_default_jdk(concat!(module_path!(), "::", stringify!($test)), $test)),*]
    };
}
pub(crate) use trials;

pub fn on_default_jdk(name: &str, test: fn(&Workshop)) -> Trial {
    trial(name.trim_start_matches("classes::"), default_jdk(), move |jdk| {
        test(&Workshop::new(jdk));
        Ok(())
    })
}

impl Workshop {
    pub fn new(jdk: PathBuf) -> Self {
        Self { jdk, folder: tempfile::tempdir().unwrap() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn run(&self, program: &Path, arguments: &[&str]) {
        let mut command = Command::new(program);
        let output = command.args(arguments).env("JAVA_HOME", &self.jdk).current_dir(&self.folder).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    /// Runs one of the JDK's tools.
    pub fn tool(&self, name: &str, arguments: &[&str]) {
        self.run(&self.jdk.join("bin").join(name), &[&["-J-XX:TieredStopAtLevel=1"], arguments].concat());
    }

    /// Compiles one source into the folder `output`.
    pub fn compile(&self, output: &str, options: &[&str], source: &str) {
        let file = if source.contains("module ") { "module-info.java" } else { "Source.java" };
        self.write(file, source);
        fs::create_dir_all(self.path(output)).unwrap();
        self.tool("javac", &[options, &["-d", output, file]].concat());
    }

    /// Loads a classpath whose entries are named for their paths.
    pub fn load(&self, entries: &[(&str, Role)], smart: bool) -> Program {
        let entry = |&(name, role): &(&str, Role)| ClasspathEntry { path: self.path(name), name: name.into(), role };
        let classpath: Vec<_> = entries.iter().map(entry).collect();
        Program::load(&classpath, &self.jdk, smart, &FileCache::default(), Some(&self.path("cache"))).unwrap()
    }

    pub fn project(&self, entries: &[&str]) -> Program {
        self.load(&entries.iter().map(|&name| (name, Role::Project)).collect::<Vec<_>>(), true)
    }
}
