//! Carries messages from the processes whose output a build tool hides to the one that started the run.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anstream::AutoStream;

const PAUSE: Duration = Duration::from_millis(40);

/// A file in the run's folder that only grows.
pub struct Relay(PathBuf);

impl Relay {
    pub fn of(run_folder: &Path) -> Self {
        Self(run_folder.join("messages.txt"))
    }

    /// Fails where nobody listens.
    pub fn send(&self, text: &str) -> io::Result<()> {
        File::options().append(true).open(&self.0)?.write_all(text.as_bytes())
    }

    /// Shows what is sent while `work` goes on.
    pub fn listen_during<T>(&self, work: impl FnOnce() -> T) -> T {
        let Ok(mut file) = File::create_new(&self.0) else { return work() };
        let (working, end) = mpsc::channel::<()>();
        thread::scope(|scope| {
            scope.spawn(move || {
                let mut goes_on = true;
                while goes_on {
                    goes_on = end.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout);
                    // Nobody is left to tell if standard error is closed.
                    _ = io::copy(&mut file, &mut AutoStream::always(io::stderr()));
                }
            });
            let _working = working;
            work()
        })
    }
}
