//! A Gradle command, and the build that it starts.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use ekstazi_base::normalised;

use crate::build_tool::wrapper::GRADLEW;
use crate::os;

/// The names of a settings file, in the order in which Gradle looks for them.
pub const SETTINGS: [&str; 3] = ["settings.gradle", "settings.gradle.kts", "settings.gradle.dcl"];
const BUILD_SCRIPTS: [&str; 2] = ["build.gradle", "build.gradle.kts"];

/// A command as typed in a folder.
pub struct CommandLine {
    /// The launcher.
    pub program: PathBuf,
    folder: PathBuf,
    /// The folder of the project that the build starts from.
    start: PathBuf,
}

impl CommandLine {
    pub fn new(folder: &Path, command: &[OsString]) -> Self {
        let words: Vec<_> = command.iter().skip(1).map(|word| word.to_string_lossy()).collect();
        let given = words.iter().enumerate().find_map(|(index, word)| match &**word {
            "-p" | "--project-dir" => words.get(index + 1).map(|next| &**next),
            word => ["--project-dir=", "-p=", "-p"].iter().find_map(|start| word.strip_prefix(start)),
        });
        Self {
            program: command.first().map_or_else(|| "gradle".into(), PathBuf::from),
            folder: folder.to_owned(),
            start: normalised(&folder.join(given.unwrap_or_default())),
        }
    }

    /// The launcher that a project in this folder is usually built with.
    pub fn usual(folder: &Path) -> Self {
        Self::new(folder, &[GRADLEW.usual_launcher(folder)])
    }

    /// The nearest folder with a settings file, or else that of a lone build script.
    pub fn root(&self) -> Option<PathBuf> {
        let with_settings = self.start.ancestors().find(|folder| contains_any(folder, &SETTINGS));
        with_settings.or(has_project(&self.start).then_some(&self.start)).map(Path::to_owned)
    }

    /// Starts a command for the launcher, in the folder.
    pub fn launcher(&self) -> Command {
        let mut command = os::launcher(&self.program, &self.folder);
        command.current_dir(&self.folder);
        command
    }
}

/// Whether a program is one of Gradle's launchers.
pub fn is_launcher(program: &OsStr) -> bool {
    let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    matches!(name.strip_suffix(".bat").unwrap_or(&name), "gradle" | "gradlew")
}

/// Whether a folder has a settings file or a build script.
pub fn has_project(folder: &Path) -> bool {
    contains_any(folder, &SETTINGS) || contains_any(folder, &BUILD_SCRIPTS)
}

fn contains_any(folder: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| folder.join(name).is_file())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_root_is_the_nearest_folder_with_settings() {
        let top = tempfile::tempdir().unwrap();
        for file in ["a/settings.gradle.kts", "a/core/build.gradle", "a/logic/settings.gradle", "lone/build.gradle"] {
            let path = top.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, "")).unwrap();
        }
        let root = |folder: &str, line: &str| {
            let command: Vec<_> = line.split(' ').map(OsString::from).collect();
            CommandLine::new(&top.path().join(folder), &command).root()
        };
        assert_eq!(root("a/core", "gradle test --parallel -Pa=b"), Some(top.path().join("a")));
        assert_eq!(root("a", "gradle -p logic test"), Some(top.path().join("a/logic")));
        assert_eq!(root("a", "gradle --project-dir=../lone"), Some(top.path().join("lone")));
        assert_eq!(root("", "gradle test"), None);
    }

    #[test]
    fn launchers_are_known_by_any_path() {
        assert!(["gradle", "./gradlew", "/opt/bin/gradle.bat"].iter().all(|name| is_launcher(name.as_ref())));
        assert!(!is_launcher("gradle-profiler".as_ref()));
    }
}
