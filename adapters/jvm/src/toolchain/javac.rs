//! The user's Java compiler.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use ekstazi_base::{exact_text, text};
use walkdir::WalkDir;

use super::jar::Entries;
use crate::Error;

/// A compiler that has answered `-version`.
#[derive(Debug)]
pub struct Javac {
    /// The program.
    pub path: PathBuf,
    /// Its version, as in `17.0.15` or `1.8.0_472`.
    pub version: String,
    /// Options to give it beyond those that the hooks need.
    pub options: Vec<&'static str>,
}

impl Javac {
    /// Finds the compiler that belongs to a `java.home`, which on Java 8 is a folder inside the JDK.
    pub fn of(java_home: &Path) -> Result<Self, Error> {
        let inside = |home: &Path| home.join("bin").join(format!("javac{}", std::env::consts::EXE_SUFFIX));
        let outer = java_home.parent().filter(|_| java_home.ends_with("jre")).map(inside);
        let path = outer.filter(|path| path.is_file()).unwrap_or_else(|| inside(java_home));
        let printed = printed_by(&run(Command::new(&path).arg("-version"))?);
        let version = printed.lines().find_map(|line| line.strip_prefix("javac ")).unwrap_or_default().to_owned();
        Ok(Self { path, version, options: Vec::new() })
    }

    /// Compiles sources to Java 8 bytecode, working in the empty folder `scratch`.
    pub(super) fn compile(
        &self,
        hook: &'static str,
        sources: &[(&str, &[u8])],
        libraries: &[PathBuf],
        scratch: &Path,
    ) -> Result<Entries, Error> {
        let (source_folder, classes) = (scratch.join("sources"), scratch.join("classes"));
        fs::create_dir(&classes).map_err(Error::file("create", &classes))?;
        for (name, content) in sources {
            let path = source_folder.join(name);
            let created = path.parent().map_or(Ok(()), fs::create_dir_all);
            created.and_then(|()| fs::write(&path, content)).map_err(Error::file("write", &path))?;
        }
        let failure = |output| Error::Compilation { javac: self.path.clone(), hook, output };
        let classpath = std::env::join_paths(libraries).map_err(|error| failure(error.to_string()))?;
        let release: &[_] =
            if self.version.starts_with("1.") { &["-source", "8", "-target", "8"] } else { &["--release", "8"] };
        let mut command = Command::new(&self.path);
        command.current_dir(&source_folder).args(["-J-XX:TieredStopAtLevel=1", "-proc:none", "-encoding", "UTF-8"]);
        command.args(release).args(&self.options).args(["-d", "../classes", "-classpath"]).arg(classpath);
        let output = run(command.args(sources.iter().map(|(name, _)| name)))?;
        if !output.status.success() {
            return Err(failure(printed_by(&output)));
        }
        read_folder(&classes).map_err(Error::file("read", &classes))
    }
}

fn run(command: &mut Command) -> Result<Output, Error> {
    // A JVM echoes these variables on its standard error, which we may print, and they may hold secrets.
    command.env_remove("JAVA_TOOL_OPTIONS").env_remove("_JAVA_OPTIONS").env_remove("JDK_JAVAC_OPTIONS");
    command.output().map_err(|source| Error::NoJdk { javac: command.get_program().into(), source })
}

fn printed_by(output: &Output) -> String {
    text::decode(&[&output.stdout[..], &output.stderr[..]].concat()).trim().to_owned()
}

fn read_folder(folder: &Path) -> std::io::Result<Entries> {
    let mut entries = Entries::new();
    for entry in WalkDir::new(folder) {
        let entry = entry?;
        if let (true, Ok(name)) = (entry.file_type().is_file(), entry.path().strip_prefix(folder)) {
            entries.insert(exact_text::slashed(name), fs::read(entry.path())?);
        }
    }
    Ok(entries)
}
