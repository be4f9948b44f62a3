//! Adds the hooks to a Maven command, and removes those additions from the variables and properties that are recorded.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use ekstazi_core::run::Run;

use crate::Error;
use crate::build_tool::maven::command_line::CommandLine;
use crate::build_tool::wrapper::MVNW;
use crate::install::maven::{EXTENSIONS, LOADERS, properties};
use crate::launch::request::Request;
use crate::os::{self, CLASSPATH_SEPARATOR};

const EXTENSION: &str = "ekstazi-maven.jar";
const AGENT: &str = "ekstazi-agent.jar";

/// Adds ekstazi's extension after the user's. Maven uses only the last definition of the property, so the user's list
/// is repeated.
pub fn add_extension(maven: &mut Command, command: &CommandLine, extension: &Path) -> Result<(), Error> {
    let root = command.start.ancestors().find(|folder| folder.join(".mvn").is_dir()).unwrap_or(&command.start);
    let given = command.property(EXTENSIONS).map(users_extensions).filter(|own| !own.is_empty()).map(String::from);
    let own = if given.is_some() { given } else { properties::own_extensions(root)? };
    let own = own.map(|own| with_folders(own, root, &command.start));
    let mut option =
        OsString::from(format!("-D{EXTENSIONS}={}", own.map(|own| own + CLASSPATH_SEPARATOR).unwrap_or_default()));
    option.push(extension);
    // The launchers of Maven 4's previews hand each argument to a shell.
    if let Some(character) = option.to_string_lossy().chars().find(|letter| "$`\"".contains(*letter))
        && MVNW.usual_version(root).is_some_and(|version| version.starts_with("4.0.0-"))
    {
        return Err(Error::Extensions { character });
    }
    maven.arg(option);
    Ok(())
}

/// Expands the placeholders that Maven expands in its own files, but not always on the command line.
fn with_folders(list: String, root: &Path, start: &Path) -> String {
    let home = std::env::home_dir().unwrap_or_default();
    let placeholders = [
        ("${session.rootDirectory}", root),
        ("${maven.multiModuleProjectDirectory}", root),
        ("${MAVEN_PROJECTBASEDIR}", root),
        ("$MAVEN_PROJECTBASEDIR", root),
        ("${session.topDirectory}", start),
        ("${user.home}", &home),
    ];
    placeholders.iter().fold(list, |list, (placeholder, folder)| list.replace(placeholder, &folder.to_string_lossy()))
}

/// A list of extensions without what `init` or `run` has added.
fn users_extensions(list: &str) -> &str {
    let list = list.strip_prefix(properties::LOADER).map_or(list, |rest| rest.trim_start_matches(CLASSPATH_SEPARATOR));
    let list = list
        .strip_suffix(properties::LOADER)
        .and_then(|rest| rest.strip_suffix(CLASSPATH_SEPARATOR))
        .filter(|_| !list.contains(LOADERS))
        .unwrap_or(list);
    match list.split_once(LOADERS) {
        Some((before, after)) if after.is_empty() || after.starts_with(":;") => before.trim_end_matches(':'),
        _ if list.ends_with(EXTENSION) => list.rsplit_once(CLASSPATH_SEPARATOR).map_or("", |(own, _)| own),
        _ => list,
    }
}

/// Adds the agent to Maven's own JVM, where it is inactive until the extension starts it. `scratch` is a folder that
/// lasts as long as the build.
pub fn add_dormant_agent(maven: &mut Command, agent: &Path, scratch: &Path) -> Result<(), Error> {
    let Some(agent) = safe_path(agent, scratch)? else { return Ok(()) };
    let mut options = std::env::var_os("MAVEN_OPTS").unwrap_or_default();
    let quote = if os::MAVEN_OPTS_HAS_QUOTES { "\"" } else { "" };
    options.push(format!(" {quote}-javaagent:{}{quote}", agent.display()));
    maven.env("MAVEN_OPTS", options);
    Ok(())
}

/// A path to the agent that is safe in `MAVEN_OPTS`, if there is one. On Unix, Maven 3 splits that variable at every
/// space and ignores quotes, while Maven 4 passes it to a shell.
fn safe_path(agent: &Path, scratch: &Path) -> Result<Option<PathBuf>, Error> {
    let is_plain = |letter: char| letter.is_alphanumeric() || "/._-+%@,".contains(letter);
    let is_one_word = |path: &Path| os::MAVEN_OPTS_HAS_QUOTES || path.to_string_lossy().chars().all(is_plain);
    if is_one_word(agent) {
        return Ok(Some(agent.to_owned()));
    }
    let copy = scratch.join(AGENT);
    if !is_one_word(&copy) {
        return Ok(os::through_descriptor(agent));
    }
    fs::copy(agent, &copy).map_err(Error::file("create", &copy))?;
    Ok(Some(copy))
}

/// What ekstazi added to a running build.
pub struct Injected {
    /// The value that ekstazi gave `maven.ext.class.path`.
    extensions: String,
}

impl Injected {
    /// Finds those additions in the extension's request.
    pub fn of(request: &Request) -> Self {
        let mut properties = request.all("property").chain(request.all("maven-property"));
        Self { extensions: properties.find(|[name, _]| *name == EXTENSIONS).map_or("", |[_, value]| value).to_owned() }
    }

    /// Whether an option of Maven's JVM loads ekstazi's agent.
    pub fn is_agent(&self, option: &str) -> bool {
        option.starts_with("-javaagent:") && option.ends_with(AGENT)
    }

    /// The environment as it would be without ekstazi.
    pub fn users_variables(&self, mut variables: BTreeMap<String, String>) -> BTreeMap<String, String> {
        variables.retain(|name, _| !matches!(name.as_str(), Run::BINARY_VARIABLE | Run::FOLDER_VARIABLE));
        variables.entry("MAVEN_CMD_LINE_ARGS".into()).and_modify(|line| *line = self.without_extension(line));
        if let Some(options) = variables.remove("MAVEN_OPTS") {
            let ours = options.rfind("-javaagent:").filter(|&at| self.is_agent(options[at..].trim_end_matches('"')));
            let own = ours.map_or(options.as_str(), |at| options[..at].trim_end_matches('"')).trim();
            // Maven's launcher adds spaces to the variable, but exports it only if it was set. An empty rest means that
            // the user had not set it.
            if !own.is_empty() {
                variables.insert("MAVEN_OPTS".into(), own.to_owned());
            }
        }
        variables
    }

    /// The system properties as they would be without ekstazi.
    pub fn users_properties(&self, mut properties: BTreeMap<String, String>) -> BTreeMap<String, String> {
        properties.entry("sun.java.command".into()).and_modify(|line| *line = self.without_extension(line));
        let list = properties.remove(EXTENSIONS).unwrap_or_default();
        if !users_extensions(&list).is_empty() {
            properties.insert(EXTENSIONS.into(), users_extensions(&list).to_owned());
        }
        properties
    }

    fn without_extension(&self, line: &str) -> String {
        if !self.extensions.ends_with(EXTENSION) {
            return line.to_owned();
        }
        let option = format!("-D{EXTENSIONS}={}", self.extensions);
        line.replace(&format!(" \"{option}\""), "").replace(&format!(" {option}"), "")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_extensions_stay_first_and_are_all_that_tests_see() {
        let command =
            CommandLine::new(Path::new("/none"), &["mvn".into(), format!("-D{EXTENSIONS}=own.jar").into()], |_| None);
        let mut maven = command.launcher();
        add_extension(&mut maven, &command, Path::new(EXTENSION)).unwrap();
        let both = format!("own.jar{CLASSPATH_SEPARATOR}{EXTENSION}");
        assert_eq!(maven.get_args().last().unwrap(), format!("-D{EXTENSIONS}={both}").as_str());
        let request = Request::parse(&format!("property|{EXTENSIONS}|{both}"));
        assert_eq!(Injected::of(&request).users_properties(request.map("property"))[EXTENSIONS], "own.jar");
    }

    #[test]
    fn the_loaders_are_not_the_users() {
        let lists = [LOADERS.to_owned(), format!("a:b:{LOADERS}:;a:b"), "a:b".to_owned()];
        assert_eq!(users_extensions(&format!("{}{CLASSPATH_SEPARATOR}own.jar", properties::LOADER)), "own.jar");
        assert_eq!(lists.each_ref().map(|list| users_extensions(list)), ["", "a:b", "a:b"]);
    }
}
