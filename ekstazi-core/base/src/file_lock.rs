//! Locks between processes. A wait that people would notice is announced.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{io, thread};

use crate::Error;

/// Runs that work side by side hold a lock for less than this all the time.
const PATIENCE: Duration = Duration::from_secs(1);

static LISTENER: OnceLock<fn(&Path)> = OnceLock::new();

/// Sets the function that this process calls with the path of a lock for which it has to wait.
pub fn on_wait(listener: fn(&Path)) {
    _ = LISTENER.set(listener);
}

/// Locks the file at `path`, which is made if need be, for as long as the result lives.
pub fn hold(path: &Path) -> Result<File, Error> {
    let locked = || -> io::Result<File> {
        let file = File::create(path)?;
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
            if end.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                listener(path);
            }
        });
        let _waiting = waiting;
        lock()
    })
}
