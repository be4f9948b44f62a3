//! The arguments of the compiler, of rustdoc or of the linker.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use crate::Error;

/// A command line. One that is too long for the system comes in a file, as `@PATH`.
pub struct CompilerArguments {
    pub words: Vec<OsString>,
    came_in_file: bool,
}

impl CompilerArguments {
    /// Replaces each `@PATH` with the lines of that file. `decode` turns a line into a word.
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

    /// The features that cargo has turned on.
    pub fn features(&self) -> Vec<String> {
        let feature = |cfg: String| Some(cfg.strip_prefix("feature=")?.trim_matches('"').to_owned());
        self.values("--cfg").into_iter().filter_map(feature).collect()
    }

    /// The libraries that the crate depends on directly.
    pub fn libraries(&self) -> Vec<PathBuf> {
        self.values("--extern").iter().filter_map(|named| Some(named.split_once('=')?.1.into())).collect()
    }

    /// The folders in which the compiler looks for indirect dependencies.
    pub fn dependency_folders(&self) -> Vec<PathBuf> {
        self.values("-L").iter().filter_map(|folder| Some(folder.strip_prefix("dependency=")?.into())).collect()
    }

    pub fn is_optimised(&self) -> bool {
        self.has("-O") || self.values("-Copt-level=").pop().is_some_and(|level| level != "0")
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

    /// Adds the words to a command of the compiler or of rustdoc, through a new file in `folder` if they came in a
    /// file.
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
    fn the_dependencies_and_the_features_are_found() {
        let given =
            r#"--cfg feature="wide" --cfg test --extern a=liba.rlib --extern proc_macro -L dependency=d -Lnative=n"#;
        let arguments =
            CompilerArguments::expand(&given.split(' ').map(OsString::from).collect::<Vec<_>>(), str::to_owned);
        assert_eq!(arguments.features(), ["wide"]);
        assert_eq!(arguments.libraries(), [Path::new("liba.rlib")]);
        assert_eq!(arguments.dependency_folders(), [Path::new("d")]);
    }

    #[test]
    fn an_option_is_found_in_each_spelling_and_in_a_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "-C\nmetadata=a b\n--target=x\n").unwrap();
        let given = ["-Cmetadata=c", &format!("@{}", file.path().display()), "--target-dir", "y", "-Cmeta"];
        let mut arguments = CompilerArguments::expand(&given.map(OsString::from), str::to_owned);
        assert_eq!(
            (arguments.values("-Cmetadata="), arguments.values("--target")),
            (vec!["c".into(), "a b".into()], vec!["x".into()])
        );
        arguments.remove("-Cmetadata=");
        assert_eq!(arguments.words, ["--target=x", "--target-dir", "y", "-Cmeta"]);
    }
}
