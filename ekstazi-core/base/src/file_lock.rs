//! File locks between processes. A long wait is reported to a listener.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{io, thread};

use crate::Error;

/// A shorter wait is normal between concurrent runs, and is not reported.
const SILENT_WAIT: Duration = Duration::from_secs(1);

static LISTENER: OnceLock<fn(&Path)> = OnceLock::new();

/// Sets the function that this process calls with the path of a lock for which it has to wait.
pub fn on_wait(listener: fn(&Path)) {
    _ = LISTENER.set(listener);
}

/// Locks the file at `path` until the result is dropped. The file is created if needed.
pub fn hold(path: &Path) -> Result<File, Error> {
    let locked = || -> io::Result<File> {
        let file = File::options().write(true).create(true).truncate(false).open(path)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => wait(path, || file.lock())?,
            Err(TryLockError::Error(error)) => return Err(error),
        }
        Ok(file)
    };
    locked().map_err(Error::file("lock", path))
}

/// Calls `lock`, which blocks until it has the lock at `path`, and tells the listener if that takes long.
pub fn wait<T>(path: &Path, lock: impl FnOnce() -> T) -> T {
    let Some(listener) = LISTENER.get() else { return lock() };
    let (waiting, end) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            if end.recv_timeout(SILENT_WAIT) == Err(RecvTimeoutError::Timeout) {
                listener(path);
            }
        });
        let _waiting = waiting;
        lock()
    })
}
