//! What `mvnw` and `gradlew` would start. It is found without starting them, since they download whole distributions.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use ekstazi_adapter::Diagnosis;
use walkdir::WalkDir;

use crate::Error;
use crate::launcher::{self, home_of};
use crate::toolchain::Javac;

/// A build tool's wrapper script.
pub struct Wrapper {
    tool: &'static str,
    /// The names of the script and of the tool's own launcher, and their extension on Windows.
    script: &'static str,
    program: &'static str,
    extension: &'static str,
    /// The folder that stands beside the script, and the file that pins the version.
    folder: &'static str,
    properties: &'static str,
    /// The variable that names the user's folder of the tool, and that folder's usual name.
    user_home: (&'static str, &'static str),
    /// The start of the name of a jar in the distribution's `lib`, up to its version.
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
        self.pinned_version(folder).or_else(|| self.version_at(&on_path(&self.file_name(self.program))?))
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

    /// What `doctor` can tell without the distribution. `check` refuses a version that is not supported.
    pub fn diagnose_absent(&self, folder: &Path, check: fn(&str) -> Result<(), Error>) -> Vec<Diagnosis> {
        let version = self.pinned_version(folder);
        let distribution = format!("{} {}", self.tool, version.as_deref().unwrap_or("itself"));
        let mut findings = vec![match version.as_deref().map(check) {
            Some(Err(error)) => Diagnosis::Problem(error.to_string()),
            _ => Diagnosis::Note(format!(
                "{distribution} was not checked, since {} may have to download it; run a build, or `ekstazi hooks \
                 build`, first",
                self.script
            )),
        }];
        let given = env::var_os("JAVA_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
        let java_home = given.or_else(|| Some(home_of(&on_path(&format!("java{}", env::consts::EXE_SUFFIX))?)));
        let java_home = java_home.unwrap_or_default();
        findings.push(match Javac::of(&java_home) {
            Ok(javac) => Diagnosis::Fine(format!("JDK {} in {}", javac.version, java_home.display())),
            Err(error) => Diagnosis::Problem(error.to_string()),
        });
        findings
    }

    fn script_for(&self, folder: &Path) -> Option<PathBuf> {
        launcher::wrapper(folder, &self.file_name(self.script), self.folder)
    }

    fn pinned_version(&self, folder: &Path) -> Option<String> {
        let bytes = fs::read(folder.join(self.script_for(folder)?).with_file_name(self.properties)).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let address =
            text.lines().rfind(|line| line.trim_start_matches(['\u{feff}', ' ']).starts_with("distributionUrl"))?;
        let name = address.rsplit('/').next()?;
        let version = &name[name.find(|letter: char| letter.is_ascii_digit())?..];
        Some(version.split_once("-bin.").or_else(|| version.split_once("-all."))?.0.to_owned())
    }

    /// Each kind of wrapper nests the distribution in folders of its own, of which the first names the version.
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
        if cfg!(windows) { format!("{name}.{}", self.extension) } else { name.to_owned() }
    }
}

fn on_path(program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file())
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
