//! The options of the JVM that runs the tests.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::paths::unversioned;

/// Options, sorted by how they are tracked.
#[derive(Default)]
pub struct JvmOptions {
    /// What `-D` defines.
    pub properties: BTreeMap<String, String>,
    /// All other options, in order.
    pub rest: Vec<String>,
    /// The files that options name, such as agents.
    pub files: BTreeMap<String, PathBuf>,
    /// The files that agents write.
    pub outputs: Vec<PathBuf>,
    /// Whether a debugger can attach.
    pub debugged: bool,
}

impl JvmOptions {
    /// Sorts the options of a JVM that starts in a folder. A later definition overrides an earlier one.
    pub fn new(options: impl IntoIterator<Item = String>, folder: &Path) -> Self {
        let mut sorted = Self::default();
        for option in options {
            if let Some(definition) = option.strip_prefix("-D") {
                let (name, value) = definition.split_once('=').unwrap_or((definition, ""));
                sorted.properties.insert(name.to_owned(), value.to_owned());
                continue;
            }
            sorted.debugged |= option.starts_with("-agentlib:jdwp") || option.starts_with("-Xrunjdwp");
            if let Some(agent) = option.strip_prefix("-javaagent:").or_else(|| option.strip_prefix("-agentpath:")) {
                let (file, arguments) = agent.split_once('=').unwrap_or((agent, ""));
                sorted.add_file("agent", folder.join(file));
                if unversioned(Path::new(file)).contains("jacoco") {
                    let output = arguments.split(',').find_map(|argument| argument.strip_prefix("destfile="));
                    sorted.outputs.push(folder.join(output.unwrap_or("jacoco.exec")));
                }
            } else if let Some(file) =
                ["@", "-XX:Flags=", "-XX:VMOptionsFile="].iter().find_map(|start| option.strip_prefix(start))
            {
                sorted.add_file("options file", folder.join(file));
            } else if let Some((_, paths)) =
                option.strip_prefix("-Xbootclasspath").and_then(|rest| rest.split_once(':'))
            {
                std::env::split_paths(paths)
                    .for_each(|path| sorted.add_file("boot class path entry", folder.join(path)));
            }
            sorted.rest.push(option);
        }
        sorted
    }

    fn add_file(&mut self, kind: &str, path: PathBuf) {
        let mut name = format!("{kind} {}", unversioned(&path));
        while self.files.contains_key(&name) {
            name.push('\'');
        }
        self.files.insert(name, path);
    }
}

/// Splits a line as Surefire and the JVM do: both kinds of quotes group, and a backslash is a plain character.
pub fn split(line: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for character in line.chars() {
        match (quote, character) {
            (None, '"' | '\'') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            (None, _) if character.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    words
}

/// Makes any text one word of an `argLine`.
pub fn quote(word: &str) -> String {
    format!("\"{}\"", word.replace('"', "\"'\"'\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_words_survive_splitting() {
        let words = ["-javaagent:C:\\my files\\a.jar=é", "it's \"so\""];
        assert_eq!(split(&words.map(quote).join("\n ")), words);
    }

    #[test]
    fn options_are_sorted_by_how_they_are_tracked() {
        let line = "-Da=1 -Xmx1g -javaagent:/m2/org.jacoco.agent-0.8.14-runtime.jar=destfile=t/j.exec,append=true -Da='2 3' @more";
        let options = JvmOptions::new(split(line), Path::new("/p"));
        assert_eq!(options.properties, [("a".into(), "2 3".into())].into());
        assert_eq!(options.rest.len(), 3);
        assert_eq!(options.files.keys().collect::<Vec<_>>(), ["agent org.jacoco.agent", "options file more"]);
        assert_eq!(options.outputs, [Path::new("/p/t/j.exec")]);
        assert!(!options.debugged);
    }
}
