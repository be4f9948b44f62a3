//! The processes above this one, which tell what a build tool does not hand on.

use std::ffi::OsString;
use std::fs;

use crate::{exact_text, paths_in};

/// A running process, by its id.
#[derive(Clone, Copy, Debug)]
pub struct Process(pub u32);

impl Process {
    /// This process, its parent, and so on. A system without `/proc` shows only the first, and nothing of it.
    pub fn self_and_ancestors() -> impl Iterator<Item = Self> {
        std::iter::successors(Some(Self(std::process::id())), |process| process.other("PPid:"))
    }

    /// The program and its arguments.
    pub fn words(self) -> Vec<OsString> {
        self.read("cmdline").split_terminator('\0').map(exact_text::to_os).collect()
    }

    /// Its parent, and so on.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.other("PPid:"), |process| process.other("PPid:"))
    }

    /// All processes that the system shows.
    pub fn all() -> impl Iterator<Item = Self> {
        paths_in("/proc".as_ref()).filter_map(|path| path.file_name()?.to_str()?.parse().ok()).map(Self)
    }

    /// The value that a variable had at its start.
    pub fn variable(self, name: &str) -> Option<OsString> {
        self.read("environ")
            .split('\0')
            .find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
            .map(exact_text::to_os)
    }

    /// When it started, in ticks since the machine did.
    pub fn start(self) -> Option<u64> {
        // It is the twentieth field after the name, which may hold any character.
        self.read("stat").rsplit(')').next()?.split_whitespace().nth(19)?.parse().ok()
    }

    /// A text that no other process has had, although the system gives out ids again.
    pub fn identity(self) -> String {
        format!("{} {:?} {}", self.0, self.start(), boot_id())
    }

    /// Whether a debugger has attached to it.
    pub fn is_traced(self) -> bool {
        self.other("TracerPid:").is_some()
    }

    fn other(self, field: &str) -> Option<Self> {
        let id = self.read("status").lines().find_map(|line| line.strip_prefix(field)?.trim().parse().ok());
        id.filter(|id| *id != 0).map(Self)
    }

    fn read(self, file: &str) -> String {
        exact_text::of_bytes(&fs::read(format!("/proc/{}/{file}", self.0)).unwrap_or_default()).into_owned()
    }
}

/// Names this start of this machine, where the system tells. Its containers share it, as they share its locks.
pub(crate) fn boot_id() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_lineage_starts_here_and_goes_on_with_the_parent() {
        let lineage: Vec<Process> = Process::self_and_ancestors().collect();
        assert_eq!(lineage[0].words(), std::env::args_os().collect::<Vec<_>>());
        assert_eq!(lineage[1].0, std::os::unix::process::parent_id());
    }
}
