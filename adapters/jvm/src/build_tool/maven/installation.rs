//! The user's Maven and its JDK, which the hooks are built with. Asking for them starts Maven, so that is done only
//! when needed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use ekstazi_base::TemporaryFolder;

use super::command_line::CommandLine;
use super::version;
use crate::Error;
use crate::build_tool::jvm::printable;
use crate::toolchain::{self, Hook, Javac, Tools, asm};

/// What `mvn -v` prints.
pub struct Installation {
    /// Maven's version.
    pub version: String,
    /// The folder that holds its `lib`.
    pub home: PathBuf,
    /// The `java.home` of the JVM that it runs on.
    pub java_home: PathBuf,
}

/// Returns the jar of a hook, and builds it with this command's Maven and JDK if the cache lacks it.
pub fn ensure_hook(hook: Hook, command: &CommandLine, cache: &Path) -> Result<PathBuf, Error> {
    toolchain::ensure(hook, cache, || Installation::ask(command)?.tools(hook, command))
}

impl Installation {
    /// Runs `mvn -v`, and refuses a version that is not supported.
    pub fn ask(command: &CommandLine) -> Result<Self, Error> {
        let installation = match Self::parse(&run(command.launcher().args(["-B", "-v"]))?) {
            Some(installation) => installation,
            None => Self::ask_quiet(command)?,
        };
        version::check_maven(&installation.version)?;
        Ok(installation)
    }

    /// With `-q` in `.mvn/maven.config`, `mvn -v` prints no banner, but `-V` at the start of a build does. So this
    /// starts a build of an empty POM.
    fn ask_quiet(command: &CommandLine) -> Result<Self, Error> {
        let scratch = TemporaryFolder::new()?;
        let empty = scratch.path().join("pom.xml");
        fs::write(&empty, "").map_err(Error::file("write", &empty))?;
        let output = run(command.launcher().args(["-B", "-V", "-f"]).arg(&empty))?;
        let broken = || Error::BrokenMaven { program: command.program.clone().into(), output: printable(&output) };
        Self::parse(&output).ok_or_else(broken)
    }

    fn parse(output: &str) -> Option<Self> {
        let after = |label| Some(output.lines().find_map(|line| line.split_once(label))?.1.trim());
        Some(Self {
            version: after("Apache Maven ")?.split([' ', '\u{1b}']).next()?.to_owned(),
            home: after("Maven home: ")?.into(),
            java_home: after(", runtime: ").or_else(|| after("Java home: "))?.into(),
        })
    }

    /// Finds what a hook is built with, which may mean a download.
    pub fn tools(&self, hook: Hook, command: &CommandLine) -> Result<Tools, Error> {
        let javac = Javac::of(&self.java_home)?;
        let libraries = match hook {
            Hook::Agent => vec![find_asm(command)?],
            _ => [self.jars("lib")?, self.jars("boot")?].concat(),
        };
        Ok(Tools { javac, libraries })
    }

    fn jars(&self, folder: &str) -> Result<Vec<PathBuf>, Error> {
        let folder = self.home.join(folder);
        let files = fs::read_dir(&folder).map_err(Error::file("read", &folder))?.flatten().map(|file| file.path());
        Ok(files.filter(|path| path.extension().is_some_and(|extension| extension == "jar")).collect())
    }
}

fn find_asm(command: &CommandLine) -> Result<PathBuf, Error> {
    let usual = || Some(std::env::home_dir()?.join(".m2").join("repository"));
    let repository = command.property("maven.repo.local").map(|folder| command.folder.join(folder)).or_else(usual);
    match repository.map(|repository| asm::in_repository(&repository)) {
        Some(jar) if jar.is_file() => Ok(jar),
        _ => download_asm(command),
    }
}

/// Has Maven download ASM as a build extension. That needs no plugin, and uses the user's own mirrors and credentials.
fn download_asm(command: &CommandLine) -> Result<PathBuf, Error> {
    let scratch = TemporaryFolder::new()?;
    let pom = scratch.path().join("pom.xml");
    let content = format!(
        "<project><modelVersion>4.0.0</modelVersion><groupId>org.ekstazi</groupId><artifactId>hooks</artifactId>\
         <version>1</version><packaging>pom</packaging><build><extensions><extension><groupId>org.ow2.asm</groupId>\
         <artifactId>asm</artifactId><version>{}</version></extension></extensions></build></project>",
        asm::VERSION
    );
    fs::write(&pom, content).map_err(Error::file("write", &pom))?;
    let mut maven = command.launcher();
    // Only the debug log names the local repository, which the user's settings may have moved.
    maven.env_remove("MAVEN_ARGS").args(command.repository_options()).args(["-B", "-X", "validate", "-f"]).arg(&pom);
    let output = run(&mut maven)?;
    let repository = output.lines().find_map(|line| line.split_once("Using local repository at "));
    let jar = repository.map(|(_, folder)| asm::in_repository(&command.folder.join(folder.trim())));
    jar.filter(|jar| jar.is_file()).ok_or_else(|| Error::NoAsm {
        coordinates: format!("org.ow2.asm:asm:{}", asm::VERSION),
        detail: output.lines().filter(|line| line.contains("[ERROR]")).take(2).collect::<Vec<_>>().join("\n"),
    })
}

fn run(command: &mut Command) -> Result<String, Error> {
    // Under `mvnDebug` it would wait for a debugger.
    command.env_remove("MAVEN_DEBUG_OPTS");
    let output = command.output().map_err(|source| Error::NoMaven { program: command.get_program().into(), source })?;
    Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_banner_is_read_through_its_colours() {
        let banner = "\u{1b}[1mApache Maven 3.8.7\u{1b}[m\r\nMaven home: /opt/my maven\r\n\
                      Java version: 1.8.0_472, vendor: Azul Systems, Inc., runtime: /opt/jdk/jre\r\n";
        let found = Installation::parse(banner).unwrap();
        assert_eq!(
            (&*found.version, found.home, found.java_home),
            ("3.8.7", "/opt/my maven".into(), "/opt/jdk/jre".into())
        );
        assert!(Installation::parse("The JAVA_HOME environment variable is not defined correctly").is_none());
    }
}
