//! Shims: a build starts the ekstazi binary in place of one of its own programs, such as the compiler or the test
//! runner.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use ekstazi_base::{Checksum, Error, os};
use ekstazi_core::run::Run;

use crate::{AdapterError, hook_cache};

/// A call of the binary under a shim's name. `ekstazi hook NAME` is the same as a call under the name `ekstazi-NAME`.
#[derive(Clone, Copy)]
pub struct ShimCall<'a> {
    /// The shim's name, without folder or extension.
    pub name: &'a str,
    /// The arguments after the name.
    pub arguments: &'a [OsString],
    /// Whether hooks are turned off.
    pub is_off: bool,
    /// Joins the run that the process belongs to.
    pub join: &'a dyn Fn() -> Result<Run, AdapterError>,
    /// Like `join`, but under a plain build command it starts a run for the build at this root. Returns `None` if hooks
    /// are turned off.
    pub enter: &'a dyn Fn(&Path) -> Result<Option<Run>, AdapterError>,
}

impl ShimCall<'_> {
    /// Creates a link with this name to the running binary. Its path is the same in every run, so that the build's
    /// caches stay valid.
    pub fn link(name: &str) -> Result<PathBuf, Error> {
        let binary = env::current_exe().map_err(Error::file("find", Path::new("the ekstazi binary")))?;
        let mut identity = binary.as_os_str().as_encoded_bytes().to_vec();
        if !os::LINKS_FOLLOW_TARGET {
            // A copy is not updated when the binary is, so each version needs its own folder.
            identity.extend(format!("{:?}", fs::metadata(&binary).and_then(|it| it.modified()).ok()).bytes());
        }
        let folder = hook_cache::folder(&format!("names-{:.16}", Checksum::of(identity).to_string()))?;
        let path = folder.join(name).with_extension(env::consts::EXE_EXTENSION);
        if !path.exists() {
            let place = || -> io::Result<()> {
                fs::create_dir_all(&folder)?;
                let make = |draft: &Path| os::link_or_copy(&binary, draft);
                tempfile::Builder::new().make_in(&folder, make)?.persist(&path).map_err(|error| error.error)
            };
            place().map_err(Error::file("create", &path))?;
        }
        Ok(path)
    }
}
