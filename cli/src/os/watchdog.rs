//! Kills a shim and its descendants when `ekstazi run` has ended, because cargo and dotnet do not forward SIGTERM.

use std::fs::File;
use std::path::Path;
use std::thread;

use ekstazi_base::TemporaryFolder;

use super::process;

/// Starts watching the run in this folder. The run holds the folder's lock for as long as it lives.
pub fn watch(folder: &Path) {
    let Ok(file) = File::open(folder.join(TemporaryFolder::LOCK)) else { return };
    _ = thread::Builder::new().spawn(move || {
        if file.lock_shared().is_ok() {
            process::kill_descendants();
            std::process::exit(1);
        }
    });
}
