//! Builds the hooks with the oldest and the newest JDK, with every warning an error.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use ekstazi_jvm::toolchain::{self, Hook, Javac, Tools};
use ekstazi_jvm::{Error, Gradle, Maven};
use ekstazi_toolchains::{gradle, jdk, maven, maven39, trial};
use libtest_mimic::{Arguments, Failed};

fn main() -> ExitCode {
    let trials = [(8, "3_9", maven39()), (25, "of_the_machine", maven())].map(|(version, name, maven)| {
        let tools = maven.and_then(|maven| Ok((jdk(version)?, maven)));
        trial(format!("hooks_build_without_warnings_on_jdk_{version}_and_maven_{name}"), tools, build_for_maven)
    });
    // Gradle 9 needs Java 17.
    let of_gradle = [(8, 8), (25, 9)].map(|(version, major)| {
        let tools = gradle(major).and_then(|gradle| Ok((jdk(version)?, gradle)));
        trial(format!("hooks_build_without_warnings_on_jdk_{version}_and_gradle_{major}"), tools, build_for_gradle)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().chain(of_gradle).collect()).exit_code()
}

fn build_for_maven((jdk, maven): (PathBuf, PathBuf)) -> Result<(), Failed> {
    let hooks = [Hook::Agent, Hook::Maven, Hook::MavenLoader];
    build_strictly(&hooks, &jdk, |hook, cache| Maven::hook_tools(hook, cache, &maven))
}

fn build_for_gradle((jdk, gradle): (PathBuf, PathBuf)) -> Result<(), Failed> {
    build_strictly(&[Hook::GradleAgent, Hook::Gradle], &jdk, |hook, _| Gradle::hook_tools(hook, &gradle, &jdk))
}

/// The first of the hooks is an agent.
fn build_strictly(all: &[Hook], jdk: &Path, tools: impl Fn(Hook, &Path) -> Result<Tools, Error>) -> Result<(), Failed> {
    let cache = tempfile::Builder::new().prefix("a cache ").tempdir()?;
    for &hook in all {
        let jar = toolchain::ensure(hook, cache.path(), || {
            // `options` warns that Java 8 is old, and `path` warns about the manifests of a build tool's own jars.
            let javac = Javac { options: vec!["-Xlint:all,-options,-path", "-Werror"], ..Javac::of(jdk)? };
            Ok(Tools { javac, ..tools(hook, cache.path())? })
        })?;
        assert_eq!(toolchain::ensure(hook, cache.path(), || panic!("a built hook is built again"))?, jar);
    }
    let agent = all[0].jar(cache.path())?;
    let original = b"org/objectweb/asm/ClassReader";
    assert!(!std::fs::read(&agent)?.windows(original.len()).any(|window| window == original));
    let java =
        Command::new(jdk.join("bin/java")).arg(format!("-javaagent:{}", agent.display())).arg("-version").output()?;
    assert!(java.status.success(), "the dormant agent stops a JVM: {}", String::from_utf8_lossy(&java.stderr));
    Ok(())
}
