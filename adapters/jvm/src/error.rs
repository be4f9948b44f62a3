//! The errors of this adapter.

use std::io;
use std::path::{Path, PathBuf};

/// A failure. Its message gives the cause and, where possible, the fix.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A failure that is not particular to the JVM.
    #[error(transparent)]
    Core(#[from] ekstazi_base::Error),
    /// There is no Java compiler to build the hooks with.
    #[error(
        "cannot run {}: {source}; ekstazi compiles its hooks on first use, so install a JDK (8 or later, not only a \
         JRE) and point JAVA_HOME at it",
        javac.display()
    )]
    NoJdk {
        /// Where the compiler was expected.
        javac: PathBuf,
        /// The operating system's error.
        source: io::Error,
    },
    /// A hook does not compile.
    #[error("{} cannot compile the {hook} hook; point JAVA_HOME at a JDK from 8 to 25:\n{output}", javac.display())]
    Compilation {
        /// The compiler.
        javac: PathBuf,
        /// Which hook.
        hook: &'static str,
        /// What the compiler printed.
        output: String,
    },
    /// Maven's launcher cannot be started.
    #[error("cannot run {}: {source}; install Maven 3.8 or later and put it on PATH", program.display())]
    NoMaven {
        /// The launcher.
        program: PathBuf,
        /// The operating system's error.
        source: io::Error,
    },
    /// `mvn -v` does not print Maven's home, most often because it finds no Java.
    #[error("`{} -v` failed; install a JDK (8 or later) and point JAVA_HOME at it. Maven said:\n{output}", program.display())]
    BrokenMaven {
        /// The launcher.
        program: PathBuf,
        /// What it printed.
        output: String,
    },
    /// Gradle could not be asked for its version and its home.
    #[error("cannot ask {} about itself; install Gradle 8 or 9 and a JDK, and put them on PATH:\n{output}", program.display())]
    NoGradle {
        /// The launcher.
        program: PathBuf,
        /// What went wrong, or what it printed.
        output: String,
    },
    /// A tool is of a version that the hooks do not work with.
    #[error("{tool} {version} is not supported; use {supported}")]
    Unsupported {
        /// The tool.
        tool: String,
        /// Its version.
        version: String,
        /// The supported versions.
        supported: &'static str,
    },
    /// ASM, the agent's only dependency, is not in the local repository and cannot be downloaded.
    #[error(
        "cannot get {coordinates}, which the agent is built with; run `ekstazi hooks build` where Maven can download it:\n{detail}"
    )]
    NoAsm {
        /// Its coordinates.
        coordinates: String,
        /// What went wrong.
        detail: String,
    },
    /// A jar or a class file that a hook is built from is missing or damaged.
    #[error("cannot use {} for the hooks: {detail}", path.display())]
    HookInput {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        detail: String,
    },
    /// Maven's launcher would pass the list of extensions through a shell, which would interpret a character in it.
    #[error(
        "this Maven's launcher cannot pass on `{character}` in maven.ext.class.path; keep it out of that property and \
         out of EKSTAZI_CACHE_DIR"
    )]
    Extensions {
        /// The character that a shell would read.
        character: char,
    },
    /// A JVM whose locale is not UTF-8 cannot be given a path with accents.
    #[error(
        "a JVM without a UTF-8 locale cannot open {}; set LC_ALL=C.UTF-8, or set {variable} to a path in ASCII",
        path.display()
    )]
    Locale {
        /// The folder.
        path: PathBuf,
        /// The variable that moves it.
        variable: &'static str,
    },
    /// A JVM cannot be given a path with this character in it.
    #[error("a JVM cannot load hooks from {}, which contains `{character}`; set EKSTAZI_CACHE_DIR to another folder", path.display())]
    CachePath {
        /// The cache.
        path: PathBuf,
        /// The character.
        character: char,
    },
}

impl Error {
    /// Turns an [`io::Error`] into one that names the file, for use with `map_err`.
    pub fn file(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| ekstazi_base::Error::file(action, path)(source).into()
    }
}
