//! Reports a long build or self-test of hooks to a listener, while it lasts.

use std::cell::Cell;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

/// Shorter work is not reported.
const SILENT_TIME: Duration = Duration::from_secs(1);

/// The time from one report to the next.
const INTERVAL: Duration = Duration::from_secs(10);

static LISTENER: OnceLock<fn(&Progress)> = OnceLock::new();

thread_local! {
    /// A self-test may build the hooks first. Only the outer work is reported then.
    static IS_REPORTING: Cell<bool> = const { Cell::new(false) };
}

/// Work on hooks that has not ended yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    /// What is being done.
    pub work: Work,
    /// The name of the hooks, such as `cargo` or `maven-loader`.
    pub hooks: String,
    /// How long it has taken so far. It is `None` in the first report.
    pub elapsed: Option<Duration>,
}

/// What is done once for each version of the hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// They are compiled.
    Build,
    /// They are tried on a small program, and compiled first if need be.
    SelfTest,
}

/// Sets the function that this process calls while hooks take long.
pub fn on_progress(listener: fn(&Progress)) {
    _ = LISTENER.set(listener);
}

/// Calls `task`, which works on the hooks in this folder of the cache, and tells the listener if that takes long.
pub(crate) fn during<T>(work: Work, folder: &Path, task: impl FnOnce() -> T) -> T {
    let Some(listener) = LISTENER.get().filter(|_| !IS_REPORTING.replace(true)) else { return task() };
    let result =
        report(Progress { work, hooks: name_of(folder), elapsed: None }, [SILENT_TIME, INTERVAL], listener, task);
    IS_REPORTING.set(false);
    result
}

fn report<T>(
    mut progress: Progress,
    [mut pause, interval]: [Duration; 2],
    listener: impl Fn(&Progress) + Send,
    task: impl FnOnce() -> T,
) -> T {
    let (start, (working, end)) = (Instant::now(), mpsc::channel::<()>());
    thread::scope(|scope| {
        scope.spawn(move || {
            let mut is_first = true;
            while end.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                progress.elapsed = (!is_first).then(|| start.elapsed());
                listener(&progress);
                (is_first, pause) = (false, interval);
            }
        });
        let _working = working;
        task()
    })
}

/// A folder's name without the checksums at its end.
fn name_of(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_checksum = |part: &&str| part.len() >= 16 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    name.split('-').take_while(|part| !is_checksum(part)).collect::<Vec<_>>().join("-")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn progress() -> Progress {
        let folder = Path::new("hooks/maven-loader-0123456789abcdef-0123456789abcdef");
        Progress { work: Work::Build, hooks: name_of(folder), elapsed: None }
    }

    #[test]
    fn long_work_is_reported_again_and_again_while_it_lasts() {
        let (sender, reports) = mpsc::channel();
        let listener = |progress: &Progress| _ = sender.send(progress.clone());
        let heard: Vec<_> =
            report(progress(), [Duration::from_millis(1); 2], listener, || reports.iter().take(3).collect());
        assert_eq!((heard[0].hooks.as_str(), heard[0].elapsed), ("maven-loader", None));
        assert!(heard[1].elapsed.is_some() && heard[1].elapsed < heard[2].elapsed);
    }

    #[test]
    fn short_work_is_not_reported() {
        let (sender, reports) = mpsc::channel();
        report(progress(), [Duration::from_secs(600); 2], |_| _ = sender.send(()), || ());
        assert!(reports.try_recv().is_err());
    }
}
