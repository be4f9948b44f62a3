//! A Maven command, with the options that reach it from files and variables.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use ekstazi_base::{normalised, text};

use crate::build_tool::jvm_options;
use crate::os;

/// A command as typed in a folder.
pub struct CommandLine {
    /// The launcher.
    pub program: OsString,
    /// The folder that the command runs in.
    pub folder: PathBuf,
    /// The folder of the POM that the build starts from.
    pub start: PathBuf,
    /// Options from all sources. A later one overrides an earlier one.
    words: Vec<String>,
}

impl CommandLine {
    /// Reads the options of a command, asking `variable` for the environment.
    pub fn new(folder: &Path, command: &[OsString], variable: impl Fn(&str) -> Option<String>) -> Self {
        let typed: Vec<_> = command.iter().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
        let file = value(&typed, "-f", "--file").map_or_else(|| folder.to_owned(), |file| folder.join(file));
        let start = if file.is_file() { file.parent().unwrap_or(folder).to_owned() } else { file };
        let start = normalised(&start);
        let configuration = start.ancestors().map(|folder| folder.join(".mvn")).find(|folder| folder.is_dir());
        let read = |name| text::read(configuration.as_ref()?.join(name)).ok();
        let split =
            |text: Option<String>| text.unwrap_or_default().split_whitespace().map(String::from).collect::<Vec<_>>();
        // Of the JVM's options only `-D` counts. Others can look like Maven's: `-server` would be read as `-s erver`.
        let mut words = [split(read("jvm.config")), split(variable("MAVEN_OPTS"))].concat();
        words.retain(|word| word.starts_with("-D"));
        words.extend(configured_words(&read("maven.config").unwrap_or_default()));
        words.extend(jvm_options::split(&variable("MAVEN_ARGS").unwrap_or_default()));
        words.extend(typed);
        Self {
            program: command.first().cloned().unwrap_or_else(|| "mvn".into()),
            folder: folder.to_owned(),
            start,
            words,
        }
    }

    /// Whether a program is one of Maven's launchers.
    pub fn is_launcher(program: &OsStr) -> bool {
        let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        matches!(name.strip_suffix(".cmd").unwrap_or(&name), "mvn" | "mvnw")
    }

    /// Starts a command for the launcher, in the folder.
    pub fn launcher(&self) -> std::process::Command {
        let program = Path::new(&self.program);
        let mut command = os::launcher(program, &self.folder);
        command.current_dir(&self.folder);
        command
    }

    /// The value that `-D` gives a property.
    pub fn property(&self, name: &str) -> Option<&str> {
        property(&self.words, name)
    }

    /// The value that the text of a file in `.mvn` gives a property.
    pub fn configured_property(text: &str, name: &str) -> Option<String> {
        property(&configured_words(text), name).map(String::from)
    }

    /// The options that decide where Maven downloads from and to.
    pub fn repository_options(&self) -> Vec<String> {
        let mut options = Vec::new();
        for (short, long) in [("-s", "--settings"), ("-gs", "--global-settings")] {
            options.extend(value(&self.words, short, long).into_iter().flat_map(|file| [short.into(), file.into()]));
        }
        options.extend(self.words.iter().find(|word| matches!(word.as_str(), "-o" | "--offline")).cloned());
        options.extend(self.property("maven.repo.local").map(|folder| format!("-Dmaven.repo.local={folder}")));
        options
    }

    /// Whether any option, from any source, satisfies `test`.
    pub fn any_word(&self, test: impl Fn(&str) -> bool) -> bool {
        self.words.iter().any(|word| test(word))
    }
}

/// The options in `maven.config`. Maven 3.8 splits the file at every space, and 3.9 only into lines, so a value may
/// contain spaces. This reads both forms.
fn configured_words(text: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        for (index, word) in line.trim().split(' ').enumerate() {
            match words.last_mut() {
                Some(last) if index > 0 && last.contains('=') && !word.starts_with('-') => *last += &format!(" {word}"),
                _ => words.push(word.to_owned()),
            }
        }
    }
    words.iter().map(|word| word.trim().to_owned()).filter(|word| !word.is_empty()).collect()
}

fn property<'a>(words: &'a [String], name: &str) -> Option<&'a str> {
    values(words, "-D", "--define").filter_map(|definition| definition.strip_prefix(name)?.strip_prefix('=')).last()
}

fn value<'a>(words: &'a [String], short: &'a str, long: &'a str) -> Option<&'a str> {
    values(words, short, long).last()
}

fn values<'a>(words: &'a [String], short: &'a str, long: &'a str) -> impl Iterator<Item = &'a str> {
    const LOOK_ALIKES: [&str; 6] = ["-fae", "-ff", "-fn", "-fos", "-sadp", "-settings"];
    words.iter().enumerate().filter_map(move |(index, word)| {
        if word == short || word == long {
            return words.get(index + 1).map(String::as_str);
        }
        let attached = word.strip_prefix(short).filter(|_| !LOOK_ALIKES.contains(&word.as_str()));
        let attached = attached.map(|rest| rest.strip_prefix('=').unwrap_or(rest));
        attached.or_else(|| word.strip_prefix(long)?.strip_prefix('='))
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn parse(folder: &Path, command: &[&str], options: &str) -> CommandLine {
        let command: Vec<_> = command.iter().map(OsString::from).collect();
        CommandLine::new(folder, &command, |name| (name == "MAVEN_OPTS").then(|| options.to_owned()))
    }

    #[test]
    fn the_nearest_source_of_a_property_wins() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join(".mvn")).unwrap();
        fs::write(folder.path().join(".mvn/jvm.config"), "\u{feff}-Da=jvm -Db=jvm").unwrap();
        fs::write(folder.path().join(".mvn/maven.config"), "-Dc=two words\r\n# -Da=comment\n-Dd=config -De=last")
            .unwrap();
        let line = parse(folder.path(), &["mvn", "--define", "d=typed", "-Dab=other"], "-Db=options -Dc=options");
        let found = ["a", "b", "c", "d", "e"].map(|name| line.property(name).unwrap());
        assert_eq!(found, ["jvm", "options", "two words", "typed", "last"]);
    }

    #[test]
    fn the_build_starts_where_the_file_option_says() {
        assert_eq!(
            parse(Path::new("/a/b"), &["mvn", "-f", "../c", "-fae", "-fos", "WARN"], "").start,
            Path::new("/a/c")
        );
        assert_eq!(parse(Path::new("/a"), &["mvn", "--file=c"], "").start, Path::new("/a/c"));
    }

    #[test]
    fn repository_options_are_passed_on() {
        let line = parse(Path::new("/a"), &["mvn", "--settings", "s.xml", "-o", "-Dmaven.repo.local=r"], "-server");
        assert_eq!(line.repository_options(), ["-s", "s.xml", "-o", "-Dmaven.repo.local=r"]);
    }

    #[test]
    fn launchers_are_known_by_any_path() {
        assert!(["mvn", "./mvnw", "/opt/maven/bin/mvn.cmd"].iter().all(|name| CommandLine::is_launcher(name.as_ref())));
        assert!(!CommandLine::is_launcher("mvnd".as_ref()));
    }
}
