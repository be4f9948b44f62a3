//! The names under which cargo and the compiler start the `ekstazi` binary in place of their usual programs.

pub mod compiler;
mod linker;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fs, io};

use ekstazi_adapter::ShimCall;

use crate::{Error, plain, suites};

#[derive(Clone, Copy)]
pub enum Role {
    /// The wrapper of every crate's compiler, where the user has one that must come after ours.
    Compiler,
    /// The wrapper for the workspace's members. A version follows its name.
    MemberCompiler,
    Linker,
    Runner,
    Rustdoc,
    /// The runner under a plain command.
    Plugin,
}

impl Role {
    pub fn named(name: &str) -> Option<Self> {
        if name.starts_with(Self::MemberCompiler.name()) {
            return Some(Self::MemberCompiler);
        }
        [Self::Compiler, Self::Linker, Self::Runner, Self::Rustdoc, Self::Plugin]
            .into_iter()
            .find(|role| role.name() == name)
    }

    pub fn play(self, call: &ShimCall<'_>) -> Result<ExitStatus, Error> {
        match self {
            Self::Compiler => compiler::compile(call.arguments),
            Self::MemberCompiler => compiler::compile_member(call.arguments),
            Self::Linker => linker::link(call.arguments),
            Self::Runner => suites::run_program(call),
            Self::Rustdoc => suites::doctests::run(call),
            Self::Plugin => plain::run_program(call),
        }
    }

    pub fn path(self) -> Result<PathBuf, Error> {
        Ok(ShimCall::link(self.name())?)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Compiler => "ekstazi-rustc",
            Self::MemberCompiler => "ekstazi-probes",
            Self::Linker => "ekstazi-linker",
            Self::Runner => "ekstazi-runner",
            Self::Rustdoc => "ekstazi-rustdoc",
            Self::Plugin => "ekstazi-cargo",
        }
    }
}

/// Runs a command with our own streams.
pub fn status_of(command: &mut Command) -> Result<ExitStatus, Error> {
    command.status().map_err(Error::start(command))
}

/// Whether a build script started the cargo above us. That build is the script's own, and stays plain.
pub fn is_below_build_script() -> bool {
    env::var_os("CARGO_CFG_TARGET_ARCH").is_some()
}

/// A command line that may have come in a file, since it is too long for the system.
pub struct Arguments {
    pub words: Vec<OsString>,
    came_in_file: bool,
}

impl Arguments {
    /// `decode` turns a line of such a file into a word.
    pub fn expand(given: &[OsString], decode: fn(&str) -> String) -> Self {
        let (mut words, mut came_in_file) = (Vec::new(), false);
        for word in given {
            match word.to_str().and_then(|word| fs::read_to_string(word.strip_prefix('@')?).ok()) {
                Some(text) => {
                    words.extend(text.lines().map(|line| decode(line).into()));
                    came_in_file = true;
                }
                None => words.push(word.clone()),
            }
        }
        Self { words, came_in_file }
    }

    /// The values of an option of the compiler or of rustdoc, whose name may end with `=`, as `-Clinker=` does.
    pub fn values(&self, option: &str) -> Vec<String> {
        self.find(option).into_iter().map(|(value, _)| value).collect()
    }

    pub fn has(&self, flag: &str) -> bool {
        self.words.iter().any(|word| word == flag)
    }

    pub fn remove(&mut self, option: &str) {
        self.remove_if(option, |_| true);
    }

    /// Removes each use of an option whose value is unwanted.
    pub fn remove_if(&mut self, option: &str, is_unwanted: impl Fn(&str) -> bool) {
        for (_, place) in self.find(option).into_iter().rev().filter(|(value, _)| is_unwanted(value)) {
            self.words.drain(place);
        }
    }

    /// Gives the words to the compiler or to rustdoc, through a new file in `folder` if they came in one.
    pub fn add_to(&self, command: &mut Command, folder: &Path) -> Result<(), Error> {
        if !self.came_in_file {
            command.args(&self.words);
            return Ok(());
        }
        let write = || -> io::Result<OsString> {
            let (_, path) = tempfile::NamedTempFile::new_in(folder)?.keep()?;
            fs::write(&path, self.words.join("\n".as_ref()).as_encoded_bytes())?;
            Ok([OsString::from("@"), path.into()].into_iter().collect())
        };
        command.arg(write().map_err(Error::file("write in", folder))?);
        Ok(())
    }

    fn find(&self, option: &str) -> Vec<(String, std::ops::Range<usize>)> {
        let (flag, key) = if option.starts_with("--") { (option, "") } else { option.split_at(2) };
        let at = |index: usize| {
            let (value, length) = match self.words[index].to_str()?.strip_prefix(flag)? {
                "" => (self.words.get(index + 1)?.to_str()?, 2),
                rest if flag.starts_with("--") => (rest.strip_prefix('=')?, 1),
                rest => (rest, 1),
            };
            Some((value.strip_prefix(key)?.to_owned(), index..index + length))
        };
        (0..self.words.len()).filter_map(at).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_option_is_found_in_each_spelling_and_in_a_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "-C\nmetadata=a b\n--target=x\n").unwrap();
        let given = ["-Cmetadata=c", &format!("@{}", file.path().display()), "--target-dir", "y", "-Cmeta"];
        let mut arguments = Arguments::expand(&given.map(OsString::from), str::to_owned);
        assert_eq!(
            (arguments.values("-Cmetadata="), arguments.values("--target")),
            (vec!["c".into(), "a b".into()], vec!["x".into()])
        );
        arguments.remove("-Cmetadata=");
        assert_eq!(arguments.words, ["--target=x", "--target-dir", "y", "-Cmeta"]);
    }
}
