//! Finds the distribution that `mvnw` or `gradlew` would start, without running them, since they may download it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use ekstazi_adapter::Diagnosis;
use ekstazi_core::config::properties;
use walkdir::WalkDir;

use super::jvm::home_of;
use crate::toolchain::Javac;
use crate::{Error, os};

/// A build tool's wrapper script.
pub struct Wrapper {
    tool: &'static str,
    /// The names of the wrapper script and of the tool's own launcher, and their extension on Windows.
    script: &'static str,
    program: &'static str,
    extension: &'static str,
    /// The folder that stands beside the script, and the file that pins the version.
    folder: &'static str,
    properties: &'static str,
    /// The variable that moves the tool's folder in the user's home, and that folder's default name.
    user_home: (&'static str, &'static str),
    /// The part before the version in the name of a jar in the distribution's `lib`.
    core_jar: &'static str,
}

pub const MVNW: Wrapper = Wrapper {
    tool: "Maven",
    script: "mvnw",
    program: "mvn",
    extension: "cmd",
    folder: ".mvn",
    properties: ".mvn/wrapper/maven-wrapper.properties",
    user_home: ("MAVEN_USER_HOME", ".m2"),
    core_jar: "maven-core-",
};

pub const GRADLEW: Wrapper = Wrapper {
    tool: "Gradle",
    script: "gradlew",
    program: "gradle",
    extension: "bat",
    folder: "gradle/wrapper",
    properties: "gradle/wrapper/gradle-wrapper.properties",
    user_home: ("GRADLE_USER_HOME", ".gradle"),
    core_jar: "gradle-launcher-",
};

impl Wrapper {
    /// The project's wrapper where it has one, since that pins its version of the tool.
    pub fn usual_launcher(&self, folder: &Path) -> OsString {
        self.script_for(folder).map_or(self.program.into(), Into::into)
    }

    /// The version that the project's wrapper pins, or else that of the tool on `PATH`.
    pub fn usual_version(&self, folder: &Path) -> Option<String> {
        self.pinned_version(folder).or_else(|| self.version_at(&which::which(self.file_name(self.program)).ok()?))
    }

    /// The launcher of the project's distribution, unless the wrapper has yet to download it.
    pub fn installed_launcher(&self, folder: &Path) -> Option<OsString> {
        if self.script_for(folder).is_none() {
            return Some(self.program.into());
        }
        let (variable, usual) = self.user_home;
        let user_home = env::var_os(variable).map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(usual)))?;
        let launcher = self.downloaded(&user_home.join("wrapper/dists"), &self.pinned_version(folder)?)?;
        Some(launcher.into())
    }

    /// What `doctor` can check before the distribution is downloaded. `check` rejects an unsupported version.
    pub fn diagnose_absent(&self, folder: &Path, check: fn(&str) -> Result<(), Error>) -> Vec<Diagnosis> {
        let version = self.pinned_version(folder);
        let distribution = format!("{} {}", self.tool, version.as_deref().unwrap_or("itself"));
        let mut diagnoses = vec![match version.as_deref().map(check) {
            Some(Err(error)) => Diagnosis::Problem(error.to_string()),
            _ => Diagnosis::Note(format!(
                "{distribution} was not checked, since {} may have to download it; run a build, or `ekstazi hooks \
                 build`, first",
                self.script
            )),
        }];
        let given = env::var_os("JAVA_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
        let java_home = given.or_else(|| Some(home_of(&which::which("java").ok()?)));
        let java_home = java_home.unwrap_or_default();
        diagnoses.push(match Javac::of(&java_home) {
            Ok(javac) => Diagnosis::Fine(format!("JDK {} in {}", javac.version, java_home.display())),
            Err(error) => Diagnosis::Problem(error.to_string()),
        });
        diagnoses
    }

    fn script_for(&self, folder: &Path) -> Option<PathBuf> {
        nearest_script(folder, &self.file_name(self.script), self.folder)
    }

    fn pinned_version(&self, folder: &Path) -> Option<String> {
        let bytes = fs::read(folder.join(self.script_for(folder)?).with_file_name(self.properties)).ok()?;
        let address = properties::parse(&bytes).ok()?.remove("distributionUrl")?;
        let name = address.rsplit('/').next()?;
        let version = &name[name.find(|letter: char| letter.is_ascii_digit())?..];
        Some(version.split_once("-bin.").or_else(|| version.split_once("-all."))?.0.to_owned())
    }

    /// The launcher of a downloaded distribution. Wrappers nest it at different depths, but the top folder's name
    /// always contains the version.
    fn downloaded(&self, distributions: &Path, version: &str) -> Option<PathBuf> {
        let walk = WalkDir::new(distributions).min_depth(1).max_depth(3).into_iter();
        let folders = walk.filter_entry(|it| it.depth() > 1 || it.file_name().to_string_lossy().contains(version));
        let mut launchers = folders.flatten().map(|it| it.path().join("bin").join(self.file_name(self.program)));
        launchers.find(|launcher| self.version_at(launcher).is_some_and(|found| found == version))
    }

    fn version_at(&self, launcher: &Path) -> Option<String> {
        let jars = fs::read_dir(launcher.canonicalize().ok()?.parent()?.with_file_name("lib")).ok()?;
        jars.flatten().find_map(|jar| {
            Some(jar.file_name().to_str()?.strip_prefix(self.core_jar)?.strip_suffix(".jar")?.to_owned())
        })
    }

    fn file_name(&self, name: &str) -> String {
        os::script(Path::new(name), self.extension).to_string_lossy().into_owned()
    }
}

/// The relative path of the nearest wrapper script at or above `folder` that has the folder `beside` next to it.
fn nearest_script(folder: &Path, name: &str, beside: &str) -> Option<PathBuf> {
    let levels = folder.ancestors().position(|folder| folder.join(name).is_file() && folder.join(beside).is_dir())?;
    Some(if levels == 0 {
        Path::new(".").join(name)
    } else {
        std::iter::repeat_n("..", levels).chain([name]).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(path: PathBuf, text: &str) {
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    }

    #[test]
    fn the_pinned_version_is_read_from_the_address() {
        for (wrapper, name, version) in [
            (MVNW, "apache-maven-4.0.0-rc-4-bin.zip", "4.0.0-rc-4"),
            (MVNW, "apache-maven-3.10.3-bin.tar.gz", "3.10.3"),
            (GRADLEW, "gradle-8.11.1-all.zip", "8.11.1"),
        ] {
            let top = tempfile::tempdir().unwrap();
            write(top.path().join(wrapper.file_name(wrapper.script)), "");
            let lines = format!("#distributionUrl=old-1-bin.zip\r\ndistributionUrl=https\\://example.org/2/{name}\r\n");
            write(top.path().join(wrapper.properties), &lines);
            assert_eq!(wrapper.pinned_version(top.path()).as_deref(), Some(version));
        }
    }

    #[test]
    fn only_the_pinned_distribution_is_taken() {
        let top = tempfile::tempdir().unwrap();
        let home = top.path().join("gradle-9.3.1-bin/hash/gradle-9.3.1");
        let launcher = home.join("bin").join(GRADLEW.file_name("gradle"));
        write(launcher.clone(), "");
        write(home.join("lib/gradle-launcher-9.3.1.jar"), "");
        assert_eq!(GRADLEW.downloaded(top.path(), "9.3.1"), Some(launcher));
        assert_eq!(GRADLEW.downloaded(top.path(), "9.3"), None);
    }
}
