//! The options of the JVM that runs the tests.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ekstazi_base::text;

use crate::program::classpath::unversioned;

const DEBUG_OPTIONS: [&str; 2] = ["-agentlib:jdwp", "-Xrunjdwp"];
/// Parts of the file names of agents that measure coverage.
const COVERAGE_AGENTS: [&str; 4] = ["jacoco", "kover", "coverage", "jcov"];

/// A JVM's options, grouped by how they are tracked.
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
    /// The agents that measure coverage, each by its file's name, with its options.
    pub coverage_agents: Vec<(String, BTreeMap<String, String>)>,
    /// The option that lets a debugger attach, without its arguments.
    pub debugger: Option<&'static str>,
}

impl JvmOptions {
    /// Groups the options of a JVM that starts in `folder`. A later `-D` overrides an earlier one.
    pub fn new(options: impl IntoIterator<Item = String>, folder: &Path) -> Self {
        let mut sorted = Self::default();
        for option in options {
            if let Some(definition) = option.strip_prefix("-D") {
                let (name, value) = definition.split_once('=').unwrap_or((definition, ""));
                sorted.properties.insert(name.to_owned(), value.to_owned());
                continue;
            }
            sorted.debugger = sorted.debugger.or(DEBUG_OPTIONS.into_iter().find(|start| option.starts_with(start)));
            if let Some(agent) = option.strip_prefix("-javaagent:").or_else(|| option.strip_prefix("-agentpath:")) {
                let (file, arguments) = agent.split_once('=').unwrap_or((agent, ""));
                sorted.add_file("agent", folder.join(file));
                sorted.add_coverage_agent(unversioned(Path::new(file)), arguments, folder);
            } else if let Some(file) =
                ["@", "-XX:Flags=", "-XX:VMOptionsFile="].iter().find_map(|start| option.strip_prefix(start))
            {
                sorted.add_file("options file", folder.join(file));
                let inner = split(&text::read(folder.join(file)).unwrap_or_default());
                for agent in inner.iter().filter_map(|option| option.strip_prefix("-javaagent:")) {
                    let (file, arguments) = agent.split_once('=').unwrap_or((agent, ""));
                    sorted.add_coverage_agent(unversioned(Path::new(file)), arguments, folder);
                }
            } else if let Some((_, paths)) =
                option.strip_prefix("-Xbootclasspath").and_then(|rest| rest.split_once(':'))
            {
                for path in std::env::split_paths(paths) {
                    sorted.add_file("boot class path entry", folder.join(path));
                }
            }
            sorted.rest.push(option);
        }
        sorted
    }

    fn add_coverage_agent(&mut self, name: String, arguments: &str, folder: &Path) {
        if !COVERAGE_AGENTS.iter().any(|part| name.contains(part)) {
            return;
        }
        // A comma in a value is told from a separator by what follows it.
        let (mut options, mut last) = (BTreeMap::<String, String>::new(), String::new());
        for part in arguments.split(',') {
            match part.split_once('=').filter(|(key, _)| key.chars().all(|it| it.is_ascii_alphanumeric())) {
                Some((key, value)) => (_, last) = (options.insert(key.to_owned(), value.to_owned()), key.to_owned()),
                None => _ = options.entry(last.clone()).and_modify(|value| *value += &format!(",{part}")),
            }
        }
        if name.contains("jacoco") {
            self.outputs.push(folder.join(options.get("destfile").map_or("jacoco.exec", String::as_str)));
        }
        self.coverage_agents.push((name, options));
    }

    fn add_file(&mut self, kind: &str, path: PathBuf) {
        let mut name = format!("{kind} {}", unversioned(&path));
        while self.files.contains_key(&name) {
            name.push('\'');
        }
        self.files.insert(name, path);
    }
}

/// All options of a forked JVM, from the lowest precedence to the highest. `own` are those on its command line.
pub fn with_variables(own: Vec<String>, variables: &BTreeMap<String, String>) -> Vec<String> {
    let variable = |name| variables.get(name).map(|line| split(line)).unwrap_or_default();
    [variable("JAVA_TOOL_OPTIONS"), variable("JDK_JAVA_OPTIONS"), own, variable("_JAVA_OPTIONS")].concat()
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

/// Quotes any text as one word of an `argLine`.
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
        let line = "-Da=1 -Xmx1g -javaagent:/m2/org.jacoco.agent-0.8.14-runtime.jar=destfile=t/j,1.exec,append=true -Da='2 3' @more";
        let options = JvmOptions::new(split(line), Path::new("/p"));
        assert_eq!(options.properties, [("a".into(), "2 3".into())].into());
        assert_eq!(options.rest.len(), 3);
        assert_eq!(options.files.keys().collect::<Vec<_>>(), ["agent org.jacoco.agent", "options file more"]);
        assert_eq!(options.outputs, [Path::new("/p/t/j,1.exec")]);
        assert_eq!(options.debugger, None);
    }
}
