//! The observer, which sees what a whole test program uses on Windows. This binary embeds it.

use std::fs;
use std::path::PathBuf;

use ekstazi_adapter::hook_cache;
use ekstazi_base::{Checksum, Error};
use ekstazi_native::Platform;

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/observer.dll"));
const NAME: &str = "ekstazi_observer.dll";

/// Whether it can be loaded into the programs of this target.
pub fn covers(target: &str) -> bool {
    !LIBRARY.is_empty() && Platform::of(target) == Some(Platform::Windows)
}

/// Its file in the cache, which is written if need be.
pub fn ensure() -> Result<PathBuf, Error> {
    let folder = hook_cache::folder(&format!("observer-{:.16}", Checksum::of(LIBRARY).to_string()))?;
    hook_cache::ensure(&folder, |draft| fs::write(draft.join(NAME), LIBRARY).map_err(Error::file("write in", draft)))?;
    Ok(folder.join(NAME))
}
