//! Ends a stand-in, and all that it has started, once its run is gone. cargo and dotnet pass on no SIGTERM.

use std::fs::{self, File};
use std::path::Path;
use std::thread;

use crate::process;

const LOCK: &str = "run.lock";

/// Shows that the run in this folder lives, for as long as the file is open. The system closes it after a kill too.
pub fn hold(folder: &Path) -> Option<File> {
    let (file, path) = tempfile::NamedTempFile::new_in(folder).ok()?.keep().ok()?;
    file.lock().and_then(|()| fs::rename(path, folder.join(LOCK))).ok().map(|()| file)
}

/// Watches the run in this folder from now on.
pub fn follow(folder: &Path) {
    let Ok(file) = File::open(folder.join(LOCK)) else { return };
    _ = thread::Builder::new().spawn(move || {
        if file.lock_shared().is_ok() {
            process::kill_descendants();
            std::process::exit(1);
        }
    });
}
