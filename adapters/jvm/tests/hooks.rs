//! Builds the hooks with the oldest and the newest JDK, with every warning an error.

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use ekstazi_jvm::Maven;
use ekstazi_jvm::hooks::{self, Hook, Javac, Tools};
use ekstazi_toolchains::{jdk, maven, maven39, trial};
use libtest_mimic::{Arguments, Failed};

fn main() -> ExitCode {
    let trials = [(8, "3_9", maven39()), (25, "of_the_machine", maven())].map(|(version, name, maven)| {
        let tools = maven.and_then(|maven| Ok((jdk(version)?, maven)));
        trial(format!("hooks_build_without_warnings_on_jdk_{version}_and_maven_{name}"), tools, build_strictly)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.into()).exit_code()
}

fn build_strictly((jdk, maven): (PathBuf, PathBuf)) -> Result<(), Failed> {
    let cache = tempfile::Builder::new().prefix("a cache ").tempdir()?;
    for hook in [Hook::Maven, Hook::MavenLoader, Hook::Agent] {
        let jar = hooks::ensure(hook, cache.path(), || {
            // Those two are about Java 8 being old, and about the manifests of Maven's own jars.
            let javac = Javac { options: vec!["-Xlint:all,-options,-path", "-Werror"], ..Javac::of(&jdk)? };
            Ok(Tools { javac, ..Maven::hook_tools(hook, cache.path(), &maven)? })
        })?;
        assert_eq!(hooks::ensure(hook, cache.path(), || panic!("a built hook is built again"))?, jar);
    }
    let agent = Hook::Agent.jar(cache.path())?;
    let original = b"org/objectweb/asm/ClassReader";
    assert!(!std::fs::read(&agent)?.windows(original.len()).any(|window| window == original));
    let java =
        Command::new(jdk.join("bin/java")).arg(format!("-javaagent:{}", agent.display())).arg("-version").output()?;
    assert!(java.status.success(), "the dormant agent stops a JVM: {}", String::from_utf8_lossy(&java.stderr));
    Ok(())
}
