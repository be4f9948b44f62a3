//! The folders of trials that were cut off. They stay for a while, so that the same command can go on from there.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use ekstazi_base::paths_in;

/// A trial makes this file anew at each start, and holds its lock.
pub const LOCK: &str = "lock";

const KEPT: &str = "kept";
const TIME_TO_RESUME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Notes that the user wants a trial's folder.
pub fn keep(folder: &Path) {
    _ = File::create(folder.join(KEPT));
}

/// Removes the other trials that nobody runs, wants or has resumed.
pub fn remove_beside(own: &Path) {
    for folder in own.parent().into_iter().flat_map(paths_in).filter(|it| it != own && !it.join(KEPT).exists()) {
        let Ok(lock) = File::open(folder.join(LOCK)) else { continue };
        let age = lock.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > TIME_TO_RESUME) && lock.try_lock().is_ok() {
            _ = fs::remove_dir_all(&folder);
        }
    }
}
