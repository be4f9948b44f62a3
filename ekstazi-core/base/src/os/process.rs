//! Inspects other processes, to learn what a build tool does not pass on to its hooks.

use std::ffi::OsString;

#[cfg(target_os = "macos")]
use super::macos as system;
#[cfg(not(any(windows, target_os = "macos")))]
use super::procfs as system;
#[cfg(windows)]
use super::windows as system;

/// A running process, by its id. On a BSD without `/proc` it has no details and no parent.
#[derive(Clone, Copy, Debug)]
pub struct Process(pub u32);

impl Process {
    /// This process, its parent, and so on.
    pub fn self_and_ancestors() -> impl Iterator<Item = Self> {
        let own = Self(std::process::id());
        std::iter::once(own).chain(own.ancestors())
    }

    /// The program and its arguments.
    pub fn words(self) -> Vec<OsString> {
        system::words(self.0)
    }

    /// Its parent, and so on.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(system::parent(self.0), |id| system::parent(*id)).map(Self)
    }

    /// All processes that the system shows.
    pub fn all() -> impl Iterator<Item = Self> {
        system::all().into_iter().map(Self)
    }

    /// The value that an environment variable had when the process started. Windows tells only of this process.
    pub fn variable(self, name: &str) -> Option<OsString> {
        system::variable(self.0, name)
    }

    /// When the process started, in the system's own ticks.
    pub fn start(self) -> Option<u64> {
        system::start(self.0)
    }

    /// A unique name for the process. Its id is not enough, because the system reuses ids.
    pub fn identity(self) -> String {
        format!("{} {:?} {}", self.0, self.start(), boot_id())
    }

    /// Whether a debugger has attached to it. macOS is not asked.
    pub fn is_traced(self) -> bool {
        system::is_traced(self.0)
    }
}

/// Identifies the current boot of this machine, or is empty. Containers on one machine share it, as they share file
/// locks.
pub(crate) fn boot_id() -> String {
    std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok().filter(|_| cfg!(unix)).unwrap_or_default()
}

#[cfg(all(test, any(target_os = "linux", target_os = "macos", windows)))]
mod tests {
    use super::*;

    #[test]
    fn this_process_comes_first_and_then_its_parent() {
        let processes: Vec<Process> = Process::self_and_ancestors().collect();
        assert_eq!(processes[0].words(), std::env::args_os().collect::<Vec<_>>());
        #[cfg(unix)]
        assert_eq!(processes[1].0, std::os::unix::process::parent_id());
        assert!(processes[0].start().is_some() && !processes[0].is_traced());
        assert_eq!(processes[0].variable("PATH"), std::env::var_os("PATH"));
        assert!(Process::all().any(|process| process.0 == std::process::id()));
    }
}
