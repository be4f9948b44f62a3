//! Some build tools hide what a hook prints. The relay forwards such messages to `ekstazi run`, which prints them.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anstream::AutoStream;

const PAUSE: Duration = Duration::from_millis(40);

/// An append-only file in the run's folder.
pub struct Relay(PathBuf);

impl Relay {
    pub fn of(run_folder: &Path) -> Self {
        Self(run_folder.join("messages.txt"))
    }

    /// Fails if no process is listening.
    pub fn send(&self, text: &str) -> io::Result<()> {
        File::options().append(true).open(&self.0)?.write_all(text.as_bytes())
    }

    /// Prints the messages that are sent while `work` runs.
    pub fn listen_during<T>(&self, work: impl FnOnce() -> T) -> T {
        let Ok(mut file) = File::create_new(&self.0) else { return work() };
        let (working, end) = mpsc::channel::<()>();
        thread::scope(|scope| {
            scope.spawn(move || {
                let mut goes_on = true;
                while goes_on {
                    goes_on = end.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout);
                    // If standard error is closed, there is nowhere to report that.
                    _ = io::copy(&mut file, &mut AutoStream::always(io::stderr()));
                }
            });
            let _working = working;
            work()
        })
    }
}
