//! The variables that a scenario's commands see, and the toolchains that they select.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;

use ekstazi_base::os::VARIABLES_IGNORE_CASE;
use ekstazi_toolchains::{Dotnet, Missing};

use crate::emulation::Platform;

/// A scenario's Maven runs for seconds, so the optimising compiler and a concurrent collector only cost time. Resuming
/// downloads is off because Maven 3.8 uses a fixed file name for it, on which two concurrent builds would collide.
const MAVEN_OPTIONS: &str = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Daether.connector.resumeDownloads=false ";

/// The same JVM options for Gradle's launcher and daemon. The idle timeout ends the daemon if a scenario is killed.
const GRADLE_OPTIONS: &str = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dorg.gradle.daemon.idletimeout=120000 \
                              \"-Dorg.gradle.jvmargs=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx1g\" ";

/// Prefixes of the variables that are not inherited. They would make all scenarios share a store, a target folder or
/// this build's flags.
const OWN_VARIABLES: [&str; 5] = ["EKSTAZI_", "CARGO_TARGET_", "CARGO_BUILD_", "CARGO_PROFILE_", "RUSTFLAGS"];

/// A toolchain as scenarios and `matrix.toml` name it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Toolchain {
    Jdk(Option<u32>),
    /// A release line such as `3.9`, or `None` for the machine's own Maven.
    Maven(Option<&'static str>),
    /// The version of Surefire and Failsafe that overrides the POM's, or else the POM's own. It needs Maven 3.9.
    Surefire(Option<&'static str>),
    Gradle(u32),
    Nextest,
    Glibc228,
    Dotnet,
    /// Python with pipx and uv.
    Python,
    S3,
    /// Another platform's build of ekstazi, with that platform's tools in place of those before it.
    Emulated(Platform),
}

pub struct Environment {
    variables: BTreeMap<OsString, OsString>,
    has_gradle: bool,
    emulated: Option<Platform>,
    /// The program that starts each command on the emulated platform.
    pub launcher: Option<PathBuf>,
}

impl Environment {
    /// The caller's variables without its settings of ekstazi and of this build, with the binary under test on `PATH`.
    pub fn new() -> Self {
        let is_ours = |name: &OsString| OWN_VARIABLES.iter().any(|start| name.to_string_lossy().starts_with(start));
        // Windows has `Path` for `PATH`.
        let spelled = |name: OsString| if VARIABLES_IGNORE_CASE { name.to_ascii_uppercase() } else { name };
        let variables =
            env::vars_os().filter(|(name, _)| !is_ours(name)).map(|(name, value)| (spelled(name), value)).collect();
        let mut environment = Self { variables, has_gradle: false, emulated: None, launcher: None };
        environment.set("EKSTAZI_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("hook-cache"));
        environment.set("SCENARIO_CHECKOUT", Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
        environment.put_on_path(Path::new(env!("CARGO_BIN_EXE_ekstazi")));
        environment
    }

    pub fn with_toolchains(toolchains: &[Toolchain]) -> Result<Self, Missing> {
        let mut environment = Self::new();
        for toolchain in toolchains {
            match *toolchain {
                Toolchain::Jdk(None) => environment.use_jdk(ekstazi_toolchains::default_jdk()?),
                Toolchain::Jdk(Some(version)) => environment.use_jdk(ekstazi_toolchains::jdk(version)?),
                Toolchain::Maven(None) => environment.use_maven(&ekstazi_toolchains::maven()?),
                Toolchain::Maven(Some(line)) => environment.use_maven(&ekstazi_toolchains::maven_of(line)?),
                Toolchain::Surefire(None) => {}
                Toolchain::Surefire(Some(version)) => {
                    environment.prepend("MAVEN_ARGS", format!("-Dsurefire.version={version} ").into());
                }
                Toolchain::Gradle(major) => environment.use_gradle(&ekstazi_toolchains::gradle(major)?),
                Toolchain::Nextest => environment.put_on_path(&ekstazi_toolchains::nextest()?),
                Toolchain::Glibc228 => environment.use_old_glibc(&ekstazi_toolchains::glibc228()?),
                Toolchain::Python => environment.put_on_path(&ekstazi_toolchains::pipx()?),
                Toolchain::S3 => environment.put_on_path(&ekstazi_toolchains::seaweedfs()?),
                Toolchain::Emulated(Platform::Windows) if cfg!(windows) => {}
                Toolchain::Emulated(platform) => environment.emulate(platform)?,
                Toolchain::Dotnet => environment.use_dotnet(&ekstazi_toolchains::dotnet()?),
            }
        }
        Ok(environment)
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.into(), value.into());
    }

    /// The program that stands for `ekstazi`. Another platform's build is made on first use.
    pub fn binary(&mut self) -> Result<String, String> {
        let Some(platform) = self.emulated else { return Ok(env!("CARGO_BIN_EXE_ekstazi").into()) };
        let binary = platform.binary()?;
        self.put_on_path(&binary);
        Ok(binary.display().to_string())
    }

    /// Whether children and native code can be followed.
    pub fn has_witness(&self) -> bool {
        cfg!(all(target_os = "linux", target_arch = "x86_64")) && self.emulated.is_none_or(|it| it == Platform::Musl)
    }

    pub fn is_windows(&self) -> bool {
        cfg!(windows) || self.emulated == Some(Platform::Windows)
    }

    /// Makes this the machine of a colleague who does not have ekstazi.
    pub fn uninstall(&mut self, empty_cache: &Path) {
        let path = self.variables.remove(&OsString::from("PATH")).unwrap_or_default();
        let others = env::split_paths(&path)
            .filter(|folder| !["ekstazi", "ekstazi.exe"].iter().any(|it| folder.join(it).is_file()));
        self.set("PATH", env::join_paths(others).expect("they were joined before"));
        self.set("EKSTAZI_CACHE_DIR", empty_cache);
    }

    /// Gives a scenario its own registry of Gradle daemons, so that it can stop them and no others.
    pub fn register_daemons_in(&mut self, folder: &Path) {
        if self.has_gradle {
            let drive = if self.emulated == Some(Platform::Windows) { "Z:" } else { "" };
            let option = format!("\"-Dorg.gradle.daemon.registry.base={drive}{}\" ", folder.display());
            self.prepend("GRADLE_OPTS", option.into());
        }
    }

    /// The command that stops the scenario's daemons, if it can have any.
    pub fn daemon_stopper(&self) -> Option<[&'static str; 2]> {
        self.has_gradle.then_some(["gradle", "--stop"])
    }

    pub fn apply_to(&self, command: &mut Command) {
        command.env_clear().envs(&self.variables);
    }

    fn use_jdk(&mut self, home: PathBuf) {
        self.put_on_path(&home.join("bin/java"));
        self.set("JAVA_HOME", home);
    }

    fn use_maven(&mut self, program: &Path) {
        self.put_on_path(program);
        self.prepend("MAVEN_OPTS", MAVEN_OPTIONS.into());
    }

    fn use_gradle(&mut self, home: &Path) {
        self.put_on_path(&home.join("bin/gradle"));
        self.prepend("GRADLE_OPTS", GRADLE_OPTIONS.into());
        // The hooks are built from the first distribution that needs them.
        let name = home.file_name().unwrap_or_default();
        self.set("EKSTAZI_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("hook-cache").join(name));
        self.has_gradle = true;
    }

    fn use_old_glibc(&mut self, compiler: &Path) {
        self.put_on_path(compiler);
        // The runtime is built by the first compiler that needs it.
        self.set("EKSTAZI_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("hook-cache").join("glibc-2.28"));
    }

    fn use_dotnet(&mut self, dotnet: &Dotnet) {
        self.put_on_path(&dotnet.program());
        for (name, value) in dotnet.variables() {
            self.set(name, value);
        }
    }

    fn emulate(&mut self, platform: Platform) -> Result<(), Missing> {
        let runner = ekstazi_toolchains::emulator(platform.name())?;
        self.put_folder_on_path(runner.with_file_name(platform.name()).join("bin"));
        // Under Wine each tool has a script of its own, since no Windows program can start a shell.
        self.launcher = (platform != Platform::Windows).then_some(runner);
        self.set("EKSTAZI_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("hook-cache").join(platform.name()));
        self.emulated = Some(platform);
        Ok(())
    }

    fn put_on_path(&mut self, program: &Path) {
        // A link to the program may stand in a shared `bin`, whose other programs would shadow the chosen JDK.
        let mut folder = dunce::canonicalize(program).unwrap_or_else(|_| program.into());
        folder.pop();
        self.put_folder_on_path(folder);
    }

    fn put_folder_on_path(&mut self, folder: PathBuf) {
        let mut entry = folder.into_os_string();
        entry.push(if cfg!(windows) { ";" } else { ":" });
        self.prepend("PATH", entry);
    }

    fn prepend(&mut self, name: &str, mut value: OsString) {
        value.push(self.variables.remove(&OsString::from(name)).unwrap_or_default());
        self.set(name, value);
    }
}

impl Toolchain {
    /// Whether the two are versions of one tool, so that one replaces the other.
    pub fn is_same_tool(self, other: Self) -> bool {
        std::mem::discriminant(&self) == std::mem::discriminant(&other)
    }
}

impl FromStr for Toolchain {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match (name, name.strip_prefix("jdk-").map(str::parse)) {
            ("jdk", _) => Ok(Self::Jdk(None)),
            (_, Some(Ok(version))) => Ok(Self::Jdk(Some(version))),
            ("maven", _) => Ok(Self::Maven(None)),
            ("maven-3.9", _) => Ok(Self::Maven(Some("3.9"))),
            ("maven-3.10", _) => Ok(Self::Maven(Some("3.10"))),
            ("maven-4", _) => Ok(Self::Maven(Some("4"))),
            ("surefire", _) => Ok(Self::Surefire(None)),
            ("surefire-3.7", _) => Ok(Self::Surefire(Some("3.7.0"))),
            ("gradle", _) => Ok(Self::Gradle(9)),
            ("gradle-8", _) => Ok(Self::Gradle(8)),
            ("nextest", _) => Ok(Self::Nextest),
            ("glibc-2.28", _) => Ok(Self::Glibc228),
            ("python", _) => Ok(Self::Python),
            ("s3", _) => Ok(Self::S3),
            ("dotnet", _) => Ok(Self::Dotnet),
            _ => Platform::named(name)
                .map(Self::Emulated)
                .ok_or_else(|| format!("`{name}` is not a toolchain; docs/design/testing.md lists them")),
        }
    }
}
