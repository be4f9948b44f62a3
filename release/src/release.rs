//! What every package of a release is made from.

use std::path::{Path, PathBuf};

use crate::binary::Binary;
use crate::error::{Error, Shortfall};
use crate::platform::{self, Platform};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const LICENCE: &str = env!("CARGO_PKG_LICENSE");
pub const SUMMARY: &str = "Runs only the tests that a change can affect";
pub const LICENCE_FILES: [(&str, &[u8]); 2] =
    [("LICENSE-APACHE", include_bytes!("../../LICENSE-APACHE")), ("LICENSE-MIT", include_bytes!("../../LICENSE-MIT"))];

pub struct Release {
    /// At most one for each platform.
    pub binaries: Vec<Binary>,
    /// The absolute path of the folder for the packages.
    pub out: PathBuf,
}

impl Release {
    pub fn new(mut binaries: Vec<Binary>, out: &Path) -> Result<Self, Error> {
        binaries.sort_by_key(|binary| binary.platform.runtime);
        if let Some(pair) = binaries.windows(2).find(|pair| pair[0].platform.is_like(pair[1].platform)) {
            return Err(Error::TwoBinaries(pair[0].platform.target));
        }
        Ok(Self { binaries, out: std::path::absolute(out).map_err(Error::file("find", out))? })
    }

    pub fn shortfalls(&self) -> Vec<Shortfall> {
        let is_missing = |platform: &&Platform| self.binaries.iter().all(|binary| !binary.platform.is_like(platform));
        let missing: Vec<_> = platform::ALL.iter().filter(is_missing).map(|platform| platform.target).collect();
        let needs_glibc =
            |binary: &Binary| Some(Shortfall::Glibc { target: binary.platform.target, minor: binary.glibc? });
        let dynamic = self.binaries.iter().filter_map(needs_glibc);
        (!missing.is_empty()).then_some(Shortfall::Missing(missing)).into_iter().chain(dynamic).collect()
    }
}
