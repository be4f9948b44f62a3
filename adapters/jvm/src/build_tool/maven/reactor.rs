//! What is read from the POMs before Maven starts: the reactor's root, its modules, and whether tests are forked.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use ekstazi_base::{normalised, text};
use quick_xml::Reader;
use quick_xml::events::Event;

use super::command_line::CommandLine;

/// The topmost folder of the reactor that a command builds all or part of.
pub fn root(command: &CommandLine) -> Option<PathBuf> {
    let mut root = command.start.as_path();
    if !root.join("pom.xml").is_file() && !command.any_word(|word| word.ends_with(".xml")) {
        return None;
    }
    let home = std::env::home_dir();
    for folder in command.start.ancestors() {
        let lists_root = || folder != root && all_modules(folder).contains(root);
        // A `.mvn` marks the top of a project, unless it holds a user's own defaults.
        let marked = folder.join(".mvn").is_dir() && home.as_deref() != Some(folder);
        if marked || lists_root() {
            root = folder;
        }
        if marked {
            break;
        }
    }
    Some(root.to_owned())
}

/// Whether the command or a POM of the reactor hints that some tests run inside Maven's own JVM.
pub fn may_test_in_process(command: &CommandLine) -> bool {
    let turns_forks_off = |name: &str, value: &str| {
        let name = name.to_ascii_lowercase().replace(['.', '-', '_'], "");
        name.ends_with("forkcount") && value.trim_end_matches('C').parse() == Ok(0.0)
            || name.ends_with("forkmode") && matches!(value, "never" | "none")
    };
    command.any_word(|word| word.rsplit_once('=').is_some_and(|(name, value)| turns_forks_off(name, value)))
        || root(command).is_some_and(|root| {
            all_modules(&root)
                .iter()
                .flat_map(|folder| leaves(folder))
                .any(|(name, value)| turns_forks_off(&name, &value))
        })
}

/// A folder and the modules below it, in any profile.
pub fn all_modules(top: &Path) -> BTreeSet<PathBuf> {
    let mut found = BTreeSet::new();
    let mut real_folders = BTreeSet::new();
    let mut pending = vec![top.to_owned()];
    while let Some(folder) = pending.pop() {
        if folder.canonicalize().is_ok_and(|real| real_folders.insert(real)) {
            for module in listed_modules(&folder) {
                let path = normalised(&folder.join(module));
                pending.push(if path.is_file() { path.parent().unwrap_or(&folder).to_owned() } else { path });
            }
            found.insert(folder);
        }
    }
    found
}

/// The modules that a POM lists. Maven 4 calls them subprojects, and if a POM of its new model lists none, it takes
/// every subfolder with a POM.
fn listed_modules(folder: &Path) -> Vec<PathBuf> {
    let leaves = leaves(folder);
    let values = |wanted: &'static str| leaves.iter().filter(move |(name, _)| name == wanted).map(|(_, value)| value);
    let listed: Vec<_> = values("module").chain(values("subproject")).map(PathBuf::from).collect();
    let is_old_model = values("modelVersion").any(|version| version == "4.0.0");
    let has_list = values("modules").chain(values("subprojects")).next().is_some();
    if !listed.is_empty() || is_old_model || has_list || !values("packaging").any(|kind| kind == "pom") {
        return listed;
    }
    let children = fs::read_dir(folder).into_iter().flatten().flatten();
    children.filter(|child| child.path().join("pom.xml").is_file()).map(|child| child.file_name().into()).collect()
}

/// Whether a folder's POM has this word outside its comments.
pub fn pom_mentions(folder: &Path, word: &str) -> bool {
    let pom = text::read(folder.join("pom.xml")).unwrap_or_default();
    let mut reader = Reader::from_str(&pom);
    loop {
        match reader.read_event() {
            Ok(Event::Eof) | Err(_) => return false,
            Ok(Event::Comment(_)) => {}
            Ok(event) if text::decode(&event).contains(word) => return true,
            Ok(_) => {}
        }
    }
}

/// The name and the text of each element in a folder's POM. Reading stops at malformed XML, which Maven itself reports.
fn leaves(folder: &Path) -> Vec<(String, String)> {
    let pom = text::read(folder.join("pom.xml")).unwrap_or_default();
    let mut reader = Reader::from_str(&pom);
    let (mut leaves, mut text) = (Vec::new(), String::new());
    loop {
        match reader.read_event() {
            Ok(Event::Start(_)) => text.clear(),
            Ok(Event::Text(part)) => text += &String::from_utf8_lossy(&part),
            Ok(Event::End(element)) => {
                let name = String::from_utf8_lossy(element.local_name().as_ref()).into_owned();
                leaves.push((name, std::mem::take(&mut text).trim().to_owned()));
            }
            Ok(Event::Eof) | Err(_) => return leaves,
            Ok(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn project(poms: &[(&str, &str)]) -> tempfile::TempDir {
        let top = tempfile::tempdir().unwrap();
        for (folder, content) in poms {
            fs::create_dir_all(top.path().join(folder)).unwrap();
            fs::write(top.path().join(folder).join("pom.xml"), format!("\u{feff}<project>{content}</project>"))
                .unwrap();
        }
        top
    }

    fn command(folder: &Path, option: &str) -> CommandLine {
        CommandLine::new(folder, &["mvn".into(), option.into()], |_| None)
    }

    #[test]
    fn the_root_is_the_topmost_folder_that_lists_the_module() {
        let top = project(&[
            ("", "<modules><module>libs/é a</module><!-- <module>sample</module> --></modules>"),
            ("libs/é a", "<modules><module>./core/pom.xml</module><module>../..</module></modules>"),
            ("libs/é a/core", ""),
            ("sample", ""),
        ]);
        assert_eq!(root(&command(&top.path().join("libs/é a/core"), "test")).unwrap(), top.path());
        assert_eq!(root(&command(top.path(), "-fsample")).unwrap(), top.path().join("sample"));
        assert_eq!(root(&command(&top.path().join("libs"), "test")), None);
    }

    #[test]
    fn maven_4_lists_subprojects_or_finds_them_by_itself() {
        let top = project(&[
            ("", "<subprojects><subproject>libs</subproject></subprojects>"),
            ("libs", "<modelVersion>4.1.0</modelVersion><packaging>pom</packaging>"),
            ("libs/old", "<modelVersion>4.0.0</modelVersion><packaging>pom</packaging>"),
            ("libs/old/sample", ""),
        ]);
        assert_eq!(all_modules(top.path()), ["", "libs", "libs/old"].map(|it| top.path().join(it)).into());
    }

    #[test]
    fn a_word_in_a_comment_is_not_mentioned() {
        let top = project(&[("", "<!-- ${old} --><a>${text}</a><b dir='${attribute}'/>")]);
        assert_eq!(["old", "text", "attribute"].map(|word| pom_mentions(top.path(), word)), [false, true, true]);
    }

    #[test]
    fn only_a_count_of_zero_suggests_tests_in_process() {
        let forking = project(&[("", "<forkCount>0.5C</forkCount>")]);
        assert!(!may_test_in_process(&command(forking.path(), "-DforkCount=2")));
        assert!(may_test_in_process(&command(forking.path(), "-DforkCount=0")));
        let nested = project(&[("", "<module>a</module>"), ("a", "<test.forkCount> 0 </test.forkCount>")]);
        assert!(may_test_in_process(&command(nested.path(), "test")));
    }
}
