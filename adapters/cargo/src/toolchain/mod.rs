//! The user's compiler, and the hooks that it builds for us on first use.

mod self_test;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_config2::{Config, ResolveOptions};
use ekstazi_adapter::hook_cache;
use ekstazi_base::{Checksum, Hasher};
use serde::{Deserialize, Serialize};

use crate::stand_ins::Role;
use crate::tool::output_of;
use crate::{CommandLine, Error};

/// The one platform whose machine code and C library the probes know.
pub const COVERED_HOST: &str = "x86_64-unknown-linux-gnu";

/// Goes up with each change to the flags or the map, after which all must be built anew.
const BUILD_VERSION: u8 = 5;

macro_rules! sources {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../runtime/", $name)))),*] };
}

const SOURCES: &[(&str, &str)] = sources! {
    "lib.rs" "files.rs" "format.rs" "log.rs" "outside.rs" "process.rs" "schedule.rs" "statics.rs" "streams.rs"
    "stub.rs" "sys.rs" "threads.rs"
};

pub struct Toolchain {
    pub version: String,
    pub host: String,
    pub sysroot: PathBuf,
    pub config: Config,
    line: CommandLine,
}

/// The built hooks of one compiler.
#[derive(Clone, Serialize, Deserialize)]
pub struct Hooks {
    pub folder: PathBuf,
    /// It changes with all that we add to a crate, and is the same for every compiler.
    pub version: String,
    /// Our stand-in for the linker.
    pub linker: PathBuf,
}

impl Hooks {
    /// The name by which the linker finds the callbacks that do nothing.
    pub const STUB: &str = "ekstazi_stub";

    pub fn runtime(&self) -> PathBuf {
        self.folder.join("runtime.o")
    }

    pub fn preload(&self) -> PathBuf {
        self.folder.join("preload.so")
    }
}

impl Toolchain {
    pub fn of(line: &CommandLine) -> Result<Self, Error> {
        let config = Config::load_with_cwd(&line.folder)?;
        let mut this =
            Self { version: String::new(), host: String::new(), sysroot: PathBuf::new(), config, line: line.clone() };
        let (mut first, mut second) = (this.rustc(), this.rustc());
        let (version, sysroot) =
            rayon::join(|| output_of(first.arg("-vV")), || output_of(second.args(["--print", "sysroot"])));
        (this.version, this.sysroot) = (version?, sysroot?.trim_end().into());
        this.host = this.version.lines().find_map(|line| line.strip_prefix("host: ")).unwrap_or_default().to_owned();
        // Otherwise each question to the configuration would start a cargo to learn the host.
        this.config = Config::load_with_options(&line.folder, ResolveOptions::default().host_triple(&this.host))?;
        Ok(this)
    }

    pub fn is_covered(&self) -> bool {
        self.host == COVERED_HOST && cfg!(target_os = "linux")
    }

    /// Builds and tests the hooks, once for each compiler. A failure is remembered too, unless this is a `retry`.
    pub fn hooks(&self, retry: bool) -> Result<Hooks, Error> {
        if !self.is_covered() {
            return Err(Error::Unsupported(format!("the probes cover {COVERED_HOST}, and this is {}", self.host)));
        }
        let mut ours = Hasher::new(env!("CARGO_PKG_VERSION"));
        SOURCES.iter().fold(ours.part([BUILD_VERSION]), |hasher, (_, text)| hasher.part(text));
        let version = format!("{:.16}", ours.finish().to_string());
        // Containers with different C libraries may share a cache, and the hooks are linked against one of them.
        let theirs = (&self.version, &self.config.build.rustc, self.linker_option()?, c_library());
        let name = format!("cargo-{version}-{:.16}", Checksum::of(format!("{theirs:?}")).to_string());
        let hooks = Hooks { folder: hook_cache::folder(&name)?, version, linker: Role::Linker.path()? };

        let ensure =
            || hook_cache::ensure(&hooks.folder, |draft| self.build(&Hooks { folder: draft.into(), ..hooks.clone() }));
        let test = |scratch: &Path| match ensure().and_then(|()| self_test::run(self, &hooks, scratch)) {
            Ok(()) => Ok(String::new()),
            Err(Error::SelfTest(failure)) => Ok(failure),
            Err(error @ Error::Tool { .. }) => Ok(error.to_string()),
            Err(error) => Err(error),
        };
        let failure = hook_cache::verdict(&hooks.folder.join("verdict.txt"), retry, test)?;
        match failure.is_empty() {
            true => ensure().map(|()| hooks),
            false => Err(Error::SelfTest(format!("{failure}\n`ekstazi hooks build` tries again"))),
        }
    }

    fn build(&self, hooks: &Hooks) -> Result<(), Error> {
        let scratch = &hooks.folder.join("sources");
        fs::create_dir(scratch).map_err(Error::file("create", scratch))?;
        for (name, text) in SOURCES {
            fs::write(scratch.join(name), text).map_err(Error::file("write in", scratch))?;
        }
        let compile = |source: &str, options: &[&str], output: &Path| {
            let mut rustc = self.rustc();
            rustc.args(["--edition=2021", "--cap-lints=allow", "--cfg=standalone", "--crate-name=ekstazi_runtime"]);
            rustc.args(["-Copt-level=2", "-Cpanic=abort", "-Ccodegen-units=1", "-Cforce-unwind-tables=yes"]);
            output_of(rustc.args(self.linker_option()?).args(options).arg(scratch.join(source)).arg("-o").arg(output))
        };
        let (stub, archive) = (hooks.folder.join("stub.o"), hooks.folder.join(format!("lib{}.a", Hooks::STUB)));
        compile("lib.rs", &["--crate-type=staticlib", "--emit=obj", "-Clto"], &hooks.runtime())?;
        compile("lib.rs", &["--crate-type=cdylib", "--cfg=preload", "-Clto"], &hooks.preload())?;
        compile("stub.rs", &["--crate-type=lib", "--emit=obj"], &stub)?;
        let pack = File::create(&archive).and_then(|file| ar::Builder::new(file).append_path(&stub));
        pack.map_err(Error::file("write", &archive))
    }

    /// The compiler that the user's cargo calls, without any wrapper.
    fn rustc(&self) -> Command {
        let chosen = self.config.build.rustc.as_deref();
        let mut rustc = Command::new(chosen.unwrap_or("rustc".as_ref()));
        rustc.args(self.line.toolchain().filter(|_| chosen.is_none())).current_dir(&self.line.folder);
        rustc
    }

    fn linker_option(&self) -> Result<Option<String>, Error> {
        Ok(self.config.linker(self.host.as_str())?.map(|linker| format!("-Clinker={}", linker.display())))
    }
}

/// The version of glibc on this machine.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "the standard library does not tell")]
fn c_library() -> String {
    // SAFETY: the call gives a C string that lives as long as the process.
    unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) }.to_string_lossy().into_owned()
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn c_library() -> String {
    String::new()
}
