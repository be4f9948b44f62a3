//! Ends a stand-in, and all that it has started, once its run is gone. cargo and dotnet pass on no SIGTERM.

use std::fs::File;
use std::path::Path;
use std::thread;

use ekstazi_base::TemporaryFolder;

use super::process;

/// Watches the run in this folder from now on.
pub fn follow(folder: &Path) {
    let Ok(file) = File::open(folder.join(TemporaryFolder::LOCK)) else { return };
    _ = thread::Builder::new().spawn(move || {
        if file.lock_shared().is_ok() {
            process::kill_descendants();
            std::process::exit(1);
        }
    });
}
