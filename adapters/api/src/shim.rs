//! The binary in the place of one of a build's own programs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use ekstazi_base::{Checksum, Error, os};
use ekstazi_core::run::Run;

use crate::{AdapterError, hook_cache};

/// A start of the binary under another name, or as `ekstazi hook NAME`, which stands for the name `ekstazi-NAME`.
#[derive(Clone, Copy)]
pub struct ShimCall<'a> {
    /// That name, without folder or extension.
    pub name: &'a str,
    /// The arguments after it.
    pub arguments: &'a [OsString],
    /// Whether hooks are turned off.
    pub is_off: bool,
    /// Joins the run that the process belongs to.
    pub join: &'a dyn Fn() -> Result<Run, AdapterError>,
    /// Joins it too, or under a plain command starts one for the build at this root. `None` if hooks are turned off.
    pub enter: &'a dyn Fn(&Path) -> Result<Option<Run>, AdapterError>,
}

impl ShimCall<'_> {
    /// A link of this name to the running binary. It stays the same from run to run, as a build's caches need.
    pub fn link(name: &str) -> Result<PathBuf, Error> {
        let binary = env::current_exe().map_err(Error::file("find", Path::new("the ekstazi binary")))?;
        let mut identity = binary.as_os_str().as_encoded_bytes().to_vec();
        if !os::LINKS_FOLLOW_TARGET {
            // A copy does not follow an upgrade.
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
