//! Installs the hooks in the user's cache: the profiler, which this binary embeds, and the C# hooks, which the user's
//! SDK compiles.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use ekstazi_adapter::hook_cache;
use ekstazi_base::Hasher;

use super::{Installation, compiler};
use crate::error::Error;
use crate::os;

const PROFILER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/profiler.so"));
const PROFILER_FOR_MUSL: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/profiler-musl.so"));
const IMPORT: &str = include_str!("../../hooks/wrapper.props");
/// The same text serves `ekstazi run`, `ekstazi init` and the NuGet package.
pub const TARGETS: &str = include_str!("../../hooks/ekstazi.targets");

/// The runtime requires a COM class id. The profiler accepts any id.
const PROFILER_ID: &str = "{8F2C5B1E-6A47-4D93-B0E5-3C7D91A4E2F6}";

pub struct Hooks {
    pub folder: PathBuf,
}

/// The variables that load the recorder into a process. They are valid only until this value is dropped.
pub struct Attachment {
    pub variables: Vec<(&'static str, OsString)>,
    _library: File,
}

impl Hooks {
    pub const TARGETS: &str = "ekstazi.targets";
    const IMPORT: &str = "ekstazi-wrapper.props";

    /// Builds the hooks, unless they are already in the cache.
    pub fn of(installation: &Installation) -> Result<Self, Error> {
        let uses_musl = os::uses_musl(installation.command().get_program().as_ref());
        let profiler = if uses_musl { PROFILER_FOR_MUSL } else { PROFILER };
        if profiler.is_empty() {
            let platform = if uses_musl { "musl; the static build for Linux has one" } else { "this platform" };
            return Err(Error::Unsupported(format!("this build of ekstazi has no recorder for .NET on {platform}")));
        }
        let mut hasher = Hasher::new(env!("CARGO_PKG_VERSION"));
        hasher.part(profiler).part(TARGETS).part(IMPORT);
        hasher.part(installation.supported_runtimes().first().map(ToString::to_string).unwrap_or_default());
        for source in compiler::sources() {
            hasher.part(source);
        }
        let hooks = Self { folder: hook_cache::folder(&format!("dotnet-{:.16}", hasher.finish().to_string()))? };
        if let Some(sign) = hooks.folder.to_string_lossy().chars().find(|sign| os::RESERVED_IN_PATHS.contains(sign)) {
            return Err(Error::Unsupported(format!(
                ".NET cannot start a program in {}, as the path contains `{sign}`; set EKSTAZI_CACHE_DIR to another folder",
                hooks.folder.display()
            )));
        }
        hook_cache::ensure(&hooks.folder, |draft| {
            Self { folder: draft.to_owned() }.write_files(profiler).map_err(Error::file("write in", draft))?;
            compiler::compile(installation, draft, &[])
        })?;
        Ok(hooks)
    }

    /// Whether this is the file that `ekstazi run` has MSBuild import.
    pub fn is_import(path: &Path) -> bool {
        path.ends_with(Self::IMPORT)
    }

    pub fn import(&self) -> PathBuf {
        self.folder.join(Self::IMPORT)
    }

    /// The assembly with the C# hooks. It is also the shim for VSTest's console.
    pub fn managed(&self) -> PathBuf {
        self.folder.join("Ekstazi.Hooks.dll")
    }

    /// `folder` contains the recorder's instructions, and receives its logs.
    pub fn attach(&self, folder: &Path) -> Result<Attachment, Error> {
        let profiler = self.profiler();
        let library = File::open(&profiler).map_err(Error::file("open", &profiler))?;
        let mut variables = vec![
            ("CORECLR_ENABLE_PROFILING", "1".into()),
            ("CORECLR_PROFILER", PROFILER_ID.into()),
            ("CORECLR_PROFILER_PATH", profiler.into()),
            ("EKSTAZI_DOTNET_PLAN", folder.into()),
            ("EKSTAZI_DOTNET_HOOKS", self.managed().into()),
        ];
        variables.extend(os::variables_to_preload(&self.profiler(), &library));
        Ok(Attachment { variables, _library: library })
    }

    /// The program that `SelfTest.cs` compiles to.
    pub fn self_test(&self) -> PathBuf {
        self.folder.join(compiler::SELF_TEST)
    }

    fn profiler(&self) -> PathBuf {
        self.folder.join("libekstazi_profiler").with_extension(env::consts::DLL_EXTENSION)
    }

    fn write_files(&self, profiler: &[u8]) -> io::Result<()> {
        fs::write(self.profiler(), profiler)?;
        for (name, text) in [(Self::IMPORT, IMPORT), (Self::TARGETS, TARGETS)] {
            let mut file = File::create(self.folder.join(name))?;
            file.write_all(text.as_bytes())?;
            // MSBuild recompiles a project when an imported file is newer than its output, so backdate the file.
            file.set_modified(UNIX_EPOCH + Duration::from_secs(1_000_000_000))?;
        }
        let framework = serde_json::json!({ "name": super::installation::CORE, "version": "8.0.0" });
        let settings =
            serde_json::json!({ "runtimeOptions": { "framework": framework, "rollForward": "LatestMajor" } });
        fs::write(self.managed().with_extension("runtimeconfig.json"), settings.to_string())
    }
}

#[cfg(all(test, target_os = "linux", target_env = "gnu"))]
mod tests {
    use super::*;

    #[test]
    fn the_profiler_needs_no_glibc_after_2_28() {
        let names = PROFILER.split(|byte| *byte == 0).filter_map(|name| name.strip_prefix(b"GLIBC_2."));
        let minors = names.filter_map(|rest| str::from_utf8(rest).ok()?.split('.').next()?.parse::<u32>().ok());
        let newest = minors.max().unwrap();
        assert!(newest <= 28, "it needs glibc 2.{newest}; add the function to old_glibc.rs");
    }
}
