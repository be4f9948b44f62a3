//! The user's compiler, and the hooks that it builds for us on first use.

pub mod observer;
mod os;
mod sources;

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_config2::{Config, ResolveOptions};
use ekstazi_adapter::hook_cache;
use ekstazi_base::{Checksum, Hasher};
use ekstazi_native::Platform;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::tool::output_of;

/// Raise this whenever the compiler flags or the format of the code map change, so that users' crates are rebuilt.
const BUILD_VERSION: u8 = 9;

pub struct Toolchain {
    pub version: String,
    pub host: String,
    /// The target that gets the hooks. It is the host, unless the command builds for another that the probes cover.
    pub target: String,
    pub sysroot: PathBuf,
    pub config: Config,
    /// The folder that cargo runs in.
    folder: PathBuf,
    /// The word that makes rustup choose a toolchain, such as `+nightly`.
    rustup_choice: Option<OsString>,
}

/// The built hooks of one compiler.
#[derive(Clone, Serialize, Deserialize)]
pub struct Hooks {
    pub folder: PathBuf,
    /// Changes with anything that ekstazi adds to a user's crate. It is the same for every compiler.
    pub version: String,
    /// The linker shim.
    pub linker: PathBuf,
    /// The target of the programs that they suit.
    pub target: String,
}

impl Hooks {
    /// The name of the library with the empty probe callbacks, as the linker takes it after `-l`.
    pub const STUB: &str = "ekstazi_stub";

    /// The object file that is linked into programs with probes.
    pub fn runtime(&self) -> PathBuf {
        self.folder.join("runtime.o")
    }

    /// The shared library that is preloaded into programs without probes. There is none for musl, whose programs
    /// mostly have no loader.
    pub fn preload(&self) -> Option<PathBuf> {
        (!self.are_wrapped()).then(|| self.folder.join("preload.so"))
    }

    /// Whether the linker has to lead the calls of the C library to the runtime.
    fn are_wrapped(&self) -> bool {
        Platform::of(&self.target) == Some(Platform::Musl)
    }
}

impl Toolchain {
    pub fn of(folder: &Path, rustup_choice: Option<&OsStr>) -> Result<Self, Error> {
        let config = Config::load_with_cwd(folder)?;
        let mut this = Self {
            version: String::new(),
            host: String::new(),
            target: String::new(),
            sysroot: PathBuf::new(),
            config,
            folder: folder.to_owned(),
            rustup_choice: rustup_choice.map(OsStr::to_owned),
        };
        let (mut first, mut second) = (this.rustc(), this.rustc());
        let (version, sysroot) =
            rayon::join(|| output_of(first.arg("-vV")), || output_of(second.args(["--print", "sysroot"])));
        (this.version, this.sysroot) = (version?, sysroot?.trim_end().into());
        this.host = this.version.lines().find_map(|line| line.strip_prefix("host: ")).unwrap_or_default().to_owned();
        this.target.clone_from(&this.host);
        // Otherwise each query of the configuration would start cargo to learn the host.
        this.config = Config::load_with_options(folder, ResolveOptions::default().host_triple(&this.host))?;
        Ok(this)
    }

    pub fn is_covered(&self) -> bool {
        os::covered(&self.target).is_some()
    }

    /// Chooses the one of a command's targets that gets the hooks.
    pub fn aim_at(&mut self, targets: &[&str]) {
        let covered = targets.iter().filter(|target| os::covered(target).is_some());
        if let Some(target) = covered.min_by_key(|target| **target != self.host) {
            self.target = (*target).to_owned();
        }
    }

    /// Builds and tests the hooks, once for each compiler. `retry` ignores a remembered failure.
    ///
    /// The caller gives the path of the `linker` shim, and the `self_test`, which needs the layers above this one.
    pub fn hooks(
        &self,
        retry: bool,
        linker: PathBuf,
        self_test: fn(&Self, &Hooks, &Path) -> Result<(), Error>,
    ) -> Result<Hooks, Error> {
        if !self.is_covered() {
            return Err(Error::Unsupported(format!(
                "the probes cover Linux on x86-64 and arm64, and this is {}",
                self.host
            )));
        }
        let mut ours = Hasher::new(env!("CARGO_PKG_VERSION"));
        ours.part([BUILD_VERSION]);
        for (_, text) in sources::RUNTIME.iter().chain(ekstazi_native::SOURCES) {
            ours.part(text);
        }
        let version = format!("{:.16}", ours.finish().to_string());
        // Containers with different C libraries may share a cache, and the hooks are linked against one of them.
        let theirs = (&self.version, &self.config.build.rustc, self.target_options()?, os::c_library_version());
        let name = format!("cargo-{version}-{:.16}", Checksum::of(format!("{theirs:?}")).to_string());
        let hooks = Hooks { folder: hook_cache::folder(&name)?, version, linker, target: self.target.clone() };

        let ensure =
            || hook_cache::ensure(&hooks.folder, |draft| self.build(&Hooks { folder: draft.into(), ..hooks.clone() }));
        let test = |scratch: &Path| match ensure().and_then(|()| self_test(self, &hooks, scratch)) {
            Ok(()) => Ok(String::new()),
            Err(Error::SelfTest(failure)) => Ok(failure),
            Err(error @ Error::Tool { .. }) => Ok(error.to_string()),
            Err(error) => Err(error),
        };
        let failure = hook_cache::cached_self_test(&hooks.folder.join("verdict.txt"), retry, test)?;
        match failure.is_empty() {
            true => ensure().map(|()| hooks),
            false => Err(Error::SelfTest(format!("{failure}\n`ekstazi hooks build` tries again"))),
        }
    }

    fn build(&self, hooks: &Hooks) -> Result<(), Error> {
        let scratch = hooks.folder.join("sources");
        let (runtime, native) = (scratch.join("runtime"), scratch.join("native"));
        sources::write(sources::RUNTIME, &runtime)?;
        sources::write(ekstazi_native::SOURCES, &native)?;
        // The outputs are named after the crate.
        let compile = |source: PathBuf, crate_options: &[&str], options: &[&str]| {
            let mut rustc = self.rustc();
            rustc.args(["-Copt-level=2", "-Cpanic=abort", "-Ccodegen-units=1", "-Cforce-unwind-tables=yes"]);
            rustc.args(crate_options).args(options).args(self.target_options()?).arg(source);
            rustc.args(hooks.are_wrapped().then_some("--cfg=wrapped"));
            output_of(rustc.arg("-L").arg(&scratch).arg("--out-dir").arg(&scratch))
        };
        compile(native.join("lib.rs"), &ekstazi_native::RUSTC_OPTIONS, &[])?;

        let build = |source: &str, options: &[&str], output: &str, destination: &Path| {
            compile(runtime.join(source), &sources::RUNTIME_OPTIONS, options)?;
            fs::rename(scratch.join(output), destination).map_err(Error::file("write", destination))
        };
        let (object, library) = ("ekstazi_runtime.o", "libekstazi_runtime.so");
        let (stub, archive) = (hooks.folder.join("stub.o"), hooks.folder.join(format!("lib{}.a", Hooks::STUB)));
        // Only the object file is used. Without `link`, the compiler would leave `ekstazi_native` out of it.
        build("lib.rs", &["--crate-type=staticlib", "--emit=obj,link", "-Clto"], object, &hooks.runtime())?;
        if let Some(preload) = hooks.preload() {
            build("lib.rs", &["--crate-type=cdylib", "--cfg=preload", "-Clto"], library, &preload)?;
        }
        build("stub.rs", &["--crate-type=lib", "--emit=obj"], object, &stub)?;
        let pack = File::create(&archive).and_then(|file| ar::Builder::new(file).append_path(&stub));
        pack.map_err(Error::file("write", &archive))
    }

    /// The compiler that the user's cargo calls, without any wrapper.
    pub fn rustc(&self) -> Command {
        let chosen = self.config.build.rustc.as_deref();
        let mut rustc = Command::new(chosen.unwrap_or("rustc".as_ref()));
        rustc.args(self.rustup_choice.as_ref().filter(|_| chosen.is_none())).current_dir(&self.folder);
        rustc
    }

    /// The options that make the compiler build for the target.
    fn target_options(&self) -> Result<Vec<String>, Error> {
        let linker = self.config.linker(self.target.as_str())?.map(|linker| format!("-Clinker={}", linker.display()));
        Ok(linker.into_iter().chain([format!("--target={}", self.target)]).collect())
    }
}
