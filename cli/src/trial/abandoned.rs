//! Removes the folders of interrupted trials. They are kept for a while, so that the same command can resume.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use ekstazi_base::paths_in;

/// A trial recreates and locks this file at each start, so its age is the time since the last start.
pub const LOCK: &str = "lock";

const KEPT: &str = "kept";
const TIME_TO_RESUME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Marks a trial's folder as kept with `--keep`.
pub fn keep(folder: &Path) {
    _ = File::create(folder.join(KEPT));
}

/// Removes the other trials' folders, unless they are running, kept, or recent enough to be resumed.
pub fn remove_beside(own: &Path) {
    for folder in own.parent().into_iter().flat_map(paths_in).filter(|it| it != own && !it.join(KEPT).exists()) {
        let Ok(lock) = File::open(folder.join(LOCK)) else { continue };
        let age = lock.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > TIME_TO_RESUME) && lock.try_lock().is_ok() {
            _ = fs::remove_dir_all(&folder);
        }
    }
}
