//! Builds the hooks' jars. They are embedded as Java source, and the user's own JDK compiles them into a cache on
//! first use.

pub(crate) mod asm;
mod jar;
mod javac;

use std::path::{Path, PathBuf};
use std::{fs, io};

use ekstazi_adapter::hook_cache;
use ekstazi_base::Hasher;

use crate::Error;
use crate::os::CLASSPATH_SEPARATOR;

pub use javac::Javac;

/// A jar that ekstazi puts into a JVM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    /// Records what tests use. It compiles against ASM, and knows no build tool.
    Agent,
    /// Asks what to skip, from inside Maven. It compiles against Maven's libraries.
    Maven,
    /// Asks the binary for the Maven hook under a plain command. It compiles against Maven's libraries.
    MavenLoader,
    /// Asks what to skip, from inside Gradle. It compiles against Gradle's libraries.
    Gradle,
    /// The agent with the ASM of a Gradle distribution, which needs no download.
    GradleAgent,
}

/// What a hook is built with.
pub struct Tools {
    /// The compiler.
    pub javac: Javac,
    /// The jars that the hook compiles against.
    pub libraries: Vec<PathBuf>,
}

/// Returns the jar of a hook. Only when the cache lacks it is `tools` called, and the jar built.
pub fn ensure(hook: Hook, cache: &Path, tools: impl FnOnce() -> Result<Tools, Error>) -> Result<PathBuf, Error> {
    let jar = hook.jar(cache)?;
    hook_cache::ensure(jar.parent().unwrap_or(cache), |draft| {
        let scratch = draft.join("scratch");
        fs::create_dir(&scratch).map_err(Error::file("create", &scratch))?;
        fs::rename(hook.build(&tools()?, &scratch)?, draft.join(hook.file_name())).map_err(Error::file("create", &jar))
    })?;
    Ok(jar)
}

/// Returns the path of one of a hook's files that is used outside its jar, and writes it there if need be.
pub(crate) fn ensure_file(hook: Hook, name: &str, cache: &Path) -> Result<PathBuf, Error> {
    let path = hook.jar(cache)?.with_file_name(name);
    let content = hook.files().find(|(found, _)| *found == name).map_or(&[][..], |(_, content)| content);
    let write = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(cache);
        fs::create_dir_all(folder)?;
        let draft = tempfile::tempdir_in(folder)?;
        fs::write(draft.path().join(name), content)?;
        fs::rename(draft.path().join(name), &path)
    };
    if !fs::read(&path).is_ok_and(|found| found == content) {
        write().map_err(Error::file("write", &path))?;
    }
    Ok(path)
}

impl Hook {
    /// The folder of the cache that holds all hooks.
    pub fn folder(cache: &Path) -> PathBuf {
        cache.join("hooks")
    }

    /// Whether the cache has this hook, undamaged.
    pub fn is_built(self, cache: &Path) -> Result<bool, Error> {
        Ok(self.jar(cache)?.parent().is_some_and(hook_cache::is_whole))
    }

    /// Where the cache keeps this hook, whether or not it has been built.
    pub fn jar(self, cache: &Path) -> Result<PathBuf, Error> {
        let cache = std::path::absolute(cache).map_err(Error::file("find", cache))?;
        // `=` ends the path in `-javaagent`, and the separator ends an element of a class path.
        let is_reserved = |character: &char| *character == '=' || CLASSPATH_SEPARATOR.contains(*character);
        if let Some(character) = cache.to_string_lossy().chars().find(is_reserved) {
            return Err(Error::CachePath { path: cache, character });
        }
        let mut hasher = Hasher::new("jvm hook");
        hasher.part(env!("CARGO_PKG_VERSION")).part(asm::VERSION).part(self.manifest());
        for (name, content) in self.files() {
            hasher.part(name).part(content);
        }
        let variant = if self == Self::GradleAgent { "gradle-" } else { "" };
        Ok(Self::folder(&cache).join(format!("{variant}{}-{}", self.name(), hasher.finish())).join(self.file_name()))
    }

    fn name(self) -> &'static str {
        match self {
            Self::Agent | Self::GradleAgent => "agent",
            Self::Gradle => "gradle",
            Self::Maven => "maven",
            Self::MavenLoader => "maven-loader",
        }
    }

    fn is_agent(self) -> bool {
        matches!(self, Self::Agent | Self::GradleAgent)
    }

    fn file_name(self) -> String {
        format!("ekstazi-{}.jar", self.name())
    }

    fn manifest(self) -> &'static str {
        match self {
            Self::Agent | Self::GradleAgent => {
                "Manifest-Version: 1.0\nPremain-Class: org.ekstazi.agent.Agent\nBoot-Class-Path: ekstazi-agent.jar\n\
                 Can-Retransform-Classes: true\n"
            }
            Self::Maven | Self::MavenLoader | Self::Gradle => "Manifest-Version: 1.0\n",
        }
    }

    /// The embedded files, by their paths inside the hook's folder. The hooks that talk to the binary also get
    /// the files of `shared/`.
    fn files(self) -> impl Iterator<Item = (&'static str, &'static [u8])> {
        const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/hook_files.rs"));
        FILES.iter().filter_map(move |&(path, content)| {
            let (folder, name) = path.split_once('/')?;
            (folder == self.name() || folder == "shared" && matches!(self, Self::Maven | Self::Gradle))
                .then_some((name, content))
        })
    }

    fn build(self, tools: &Tools, scratch: &Path) -> Result<PathBuf, Error> {
        let (sources, resources): (Vec<_>, Vec<_>) = self.files().partition(|(name, _)| name.ends_with(".java"));
        let mut entries = tools.javac.compile(self.name(), &sources, &tools.libraries, scratch)?;
        if self == Self::Agent {
            for jar in &tools.libraries {
                asm::check_published(jar)?;
            }
        }
        if self.is_agent() {
            entries = asm::bundle(entries, &tools.libraries)?;
        }
        entries.extend(resources.into_iter().map(|(name, content)| (name.to_owned(), content.to_vec())));
        let jar = scratch.join(self.file_name());
        jar::write(&jar, self.manifest(), &entries).map_err(Error::file("write", &jar))?;
        Ok(jar)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_compiler_says_what_to_do_and_leaves_no_jar() {
        let cache = tempfile::tempdir().unwrap();
        let tools = || Ok(Tools { javac: Javac::of(&cache.path().join("jre"))?, libraries: Vec::new() });
        let message = ensure(Hook::Maven, cache.path(), tools).unwrap_err().to_string();
        assert!(message.contains("install a JDK") && message.contains("JAVA_HOME"), "{message}");
        assert!(!Hook::Maven.jar(cache.path()).unwrap().exists());
    }

    #[test]
    fn a_cache_that_a_jvm_cannot_name_is_refused() {
        assert!(matches!(Hook::Agent.jar(Path::new("a=b")), Err(Error::CachePath { character: '=', .. })));
    }
}
