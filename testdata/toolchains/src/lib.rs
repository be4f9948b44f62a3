//! Finds the compilers and build tools that the tests run.
//!
//! Each tool is looked for in its `EKSTAZI_TEST_*` variable, then in the folder that `.ci/toolchains` fills, and then
//! in `JAVA_HOME` and on `PATH`, where its version must fit.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::{Completion, Failed, Trial};

/// A toolchain that this machine lacks, with the way to get it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Missing(String);

/// A test that needs a toolchain.
///
/// Without the toolchain the test is ignored and shows why, or fails where `EKSTAZI_TEST_REQUIRE_TOOLCHAINS=1`.
pub fn trial<T: Send + 'static>(
    name: impl Into<String>,
    requirement: Result<T, Missing>,
    test: impl FnOnce(T) -> Result<(), Failed> + Send + 'static,
) -> Trial {
    let required = env::var_os("EKSTAZI_TEST_REQUIRE_TOOLCHAINS").is_some_and(|value| value == "1");
    Trial::ignorable_test(name, move || match requirement {
        Ok(toolchain) => test(toolchain).map(|()| Completion::Completed),
        Err(missing) if required => Err(missing.into()),
        Err(missing) => Ok(Completion::ignored_with(missing)),
    })
}

/// The home of a JDK of this feature version, fit for `JAVA_HOME`.
pub fn jdk(version: u32) -> Result<PathBuf, Missing> {
    let folder = installed(&format!("jdk{version}"));
    let candidates = [folder.join("lib/jvm"), folder].into_iter().chain(machine_jdks());
    find(&format!("JDK {version}"), &format!("EKSTAZI_TEST_JDK{version}"), candidates, |home| {
        jdk_version(home) == Some(version)
    })
}

/// The home of the JDK for tests that ask for no version: the machine's own, if it is 17 or later.
pub fn default_jdk() -> Result<PathBuf, Missing> {
    let candidates = machine_jdks().chain(jdk(17)).chain(jdk(25));
    find("JDK 17 or later", "EKSTAZI_TEST_JDK", candidates, |home| jdk_version(home) >= Some(17))
}

/// The `mvn` program for tests that ask for no version: the machine's own, if it has one.
pub fn maven() -> Result<PathBuf, Missing> {
    find("Maven", "EKSTAZI_TEST_MAVEN", on_path("mvn").chain(maven39()), Path::is_file)
}

/// The `mvn` program of Maven 3.9.
pub fn maven39() -> Result<PathBuf, Missing> {
    maven_of("3.9")
}

/// The `mvn` program of a line of releases, such as `3.10` or `4`.
pub fn maven_of(line: &str) -> Result<PathBuf, Missing> {
    let digits = line.replace('.', "");
    let candidates = [installed(&format!("maven{digits}/bin/mvn"))].into_iter().chain(on_path("mvn"));
    let fits = |program: &Path| home_of(program).is_some_and(|home| has_library(&home, &format!("maven-core-{line}.")));
    find(&format!("Maven {line}"), &format!("EKSTAZI_TEST_MAVEN{digits}"), candidates, fits)
}

/// The folder of a Gradle distribution of this major version, which has the program in its `bin`.
pub fn gradle(major: u32) -> Result<PathBuf, Missing> {
    let programs = ["gradle/bin/gradle", "gradle8/bin/gradle"].map(installed).into_iter().chain(on_path("gradle"));
    let candidates = programs.filter_map(|program| home_of(&program));
    let fits = |home: &Path| has_library(home, &format!("gradle-core-{major}."));
    find(&format!("Gradle {major}"), &format!("EKSTAZI_TEST_GRADLE{major}"), candidates, fits)
}

/// The `kotlinc` program.
pub fn kotlinc() -> Result<PathBuf, Missing> {
    let candidates = [installed("kotlin/libexec/kotlin/bin/kotlinc")].into_iter().chain(on_path("kotlinc"));
    find("the Kotlin compiler", "EKSTAZI_TEST_KOTLINC", candidates, Path::is_file)
}

/// The `cargo-nextest` program.
pub fn nextest() -> Result<PathBuf, Missing> {
    let candidates = [installed("nextest/bin/cargo-nextest")].into_iter().chain(on_path("cargo-nextest"));
    find("cargo-nextest", "EKSTAZI_TEST_NEXTEST", candidates, Path::is_file)
}

/// A `cc` that links programs against glibc 2.28, alone in its folder.
pub fn glibc228() -> Result<PathBuf, Missing> {
    let candidates = [installed("glibc228/only/cc")].into_iter();
    find("a C compiler for glibc 2.28", "EKSTAZI_TEST_GLIBC228", candidates, Path::is_file)
}

/// The script that starts a program of `windows` or `arm64`. `cross-cargo` and that platform's tools are beside it.
pub fn emulator(platform: &str) -> Result<PathBuf, Missing> {
    let name = if platform == "arm64" { "qemu" } else { platform };
    let missing = || Missing(format!("needs an emulator: run .ci/cross-toolchains {name}"));
    Some(installed(&format!("cross-bin/run-{platform}"))).filter(|it| it.is_file()).ok_or_else(missing)
}

/// The `weed` program, which is an S3 server.
pub fn seaweedfs() -> Result<PathBuf, Missing> {
    let candidates = [installed("seaweedfs/bin/weed")].into_iter().chain(on_path("weed"));
    find("SeaweedFS", "EKSTAZI_TEST_SEAWEEDFS", candidates, Path::is_file)
}

/// The `actionlint` program.
pub fn actionlint() -> Result<PathBuf, Missing> {
    let candidates = [installed("actionlint/bin/actionlint")].into_iter().chain(on_path("actionlint"));
    find("actionlint", "EKSTAZI_TEST_ACTIONLINT", candidates, Path::is_file)
}

/// The `pipx` program, in a folder that also has `uvx`.
pub fn pipx() -> Result<PathBuf, Missing> {
    let candidates = [installed("python/bin/pipx")].into_iter().chain(on_path("pipx"));
    find("pipx with uvx beside it", "EKSTAZI_TEST_PIPX", candidates, |it| it.with_file_name("uvx").is_file())
}

/// The `chromium` program.
pub fn chromium() -> Result<PathBuf, Missing> {
    find("Chromium", "EKSTAZI_TEST_CHROMIUM", on_path("chromium"), Path::is_file)
}

/// A prefix with Node.js in its `bin`, and TypeScript among its global packages.
pub fn typescript() -> Result<PathBuf, Missing> {
    let candidates = [installed("typescript")].into_iter().chain(on_path("node").filter_map(|node| home_of(&node)));
    find("TypeScript", "EKSTAZI_TEST_TYPESCRIPT", candidates, |it| it.join("lib/node_modules/typescript").is_dir())
}

/// A .NET SDK, and how to start it.
#[derive(Clone, Debug)]
pub struct Dotnet {
    /// The folder that holds the `dotnet` program.
    pub root: PathBuf,
}

impl Dotnet {
    /// The `dotnet` program.
    pub fn program(&self) -> PathBuf {
        self.root.join(format!("dotnet{}", env::consts::EXE_SUFFIX))
    }

    /// The variables under which it is quiet, calls nobody, and leaves no server running.
    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        let switches = [
            ("DOTNET_NOLOGO", "1"),
            ("DOTNET_LTTNG", "0"),
            ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
            ("TESTINGPLATFORM_TELEMETRY_OPTOUT", "1"),
            ("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "true"),
            ("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false"),
            ("MSBUILDDISABLENODEREUSE", "1"),
            ("NuGetAudit", "false"),
        ];
        let switches = switches.into_iter().map(|(name, value)| (name, value.into()));
        switches.chain([("DOTNET_ROOT", self.root.clone().into())]).collect()
    }
}

/// The .NET SDK 10, with the runtimes 8 and 10.
pub fn dotnet() -> Result<Dotnet, Missing> {
    let has = |root: &Path, folder: &str, version: &str| {
        let mut versions = fs::read_dir(root.join(folder)).into_iter().flatten().flatten();
        versions.any(|entry| entry.file_name().to_string_lossy().starts_with(version))
    };
    let machine = on_path("dotnet").filter_map(|program| Some(program.canonicalize().ok()?.parent()?.to_owned()));
    let candidates = [installed("dotnet/lib/dotnet")].into_iter().chain(machine);
    let fits = |root: &Path| has(root, "sdk", "10.") && has(root, "shared/Microsoft.NETCore.App", "8.");
    find("the .NET SDK 10 with the runtime 8", "EKSTAZI_TEST_DOTNET", candidates, fits).map(|root| Dotnet { root })
}

fn find(
    tool: &str,
    variable: &str,
    mut candidates: impl Iterator<Item = PathBuf>,
    fits: impl Fn(&Path) -> bool,
) -> Result<PathBuf, Missing> {
    // A variable that names the wrong thing is reported, since a quiet fallback would test another tool.
    match path_in(variable) {
        Some(chosen) if fits(&chosen) => Ok(chosen),
        Some(chosen) => Err(Missing(format!("{variable} names {}, which is not {tool}", chosen.display()))),
        None => candidates
            .find(|candidate| fits(candidate))
            .ok_or_else(|| Missing(format!("needs {tool}: run .ci/toolchains, or set {variable}"))),
    }
}

fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn installed(path: &str) -> PathBuf {
    path_in("TOOLCHAINS").unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".cache/toolchains")).join(path)
}

fn on_path(program: &str) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let suffixes: &[&str] = if cfg!(windows) { &[".exe", ".cmd", ".bat"] } else { &[""] };
    folders
        .into_iter()
        .flat_map(move |folder| suffixes.iter().map(move |suffix| folder.join(format!("{program}{suffix}"))))
        .filter(|path| path.is_file())
}

fn machine_jdks() -> impl Iterator<Item = PathBuf> {
    path_in("JAVA_HOME").into_iter().chain(on_path("javac").filter_map(|javac| home_of(&javac)))
}

/// The folder above the `bin` that really holds a program.
fn home_of(program: &Path) -> Option<PathBuf> {
    Some(program.canonicalize().ok()?.parent()?.parent()?.to_owned())
}

fn jdk_version(home: &Path) -> Option<u32> {
    if !home.join(format!("bin/javac{}", env::consts::EXE_SUFFIX)).is_file() {
        return None;
    }
    match fs::read_to_string(home.join("release")) {
        Ok(release) => version_in(&release),
        // Some builds of JDK 8 have no release file, and no later JDK has this jar.
        Err(_) => home.join("jre/lib/rt.jar").is_file().then_some(8),
    }
}

fn version_in(release: &str) -> Option<u32> {
    let version = release.lines().find_map(|line| line.strip_prefix("JAVA_VERSION="))?.trim_matches('"');
    version.strip_prefix("1.").unwrap_or(version).split(['.', '-']).next()?.parse().ok()
}

fn has_library(home: &Path, start: &str) -> bool {
    let mut libraries = fs::read_dir(home.join("lib")).into_iter().flatten().flatten();
    libraries.any(|jar| jar.file_name().to_string_lossy().starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_feature_version_is_read_in_the_old_and_the_new_scheme() {
        assert_eq!(version_in("JAVA_VERSION=\"1.8.0_472\"\n"), Some(8));
        assert_eq!(version_in("IMPLEMENTOR=\"x\"\r\nJAVA_VERSION=\"17.0.15\"\r\n"), Some(17));
        assert_eq!(version_in("JAVA_VERSION=\"26-ea\""), Some(26));
        assert_eq!(version_in("JAVA_VERSION_DATE=\"2025-04-15\""), None);
    }

    #[test]
    fn a_missing_toolchain_says_how_to_get_it() {
        assert_eq!(jdk(3).unwrap_err().to_string(), "needs JDK 3: run .ci/toolchains, or set EKSTAZI_TEST_JDK3");
    }
}
