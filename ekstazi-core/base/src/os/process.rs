//! Inspects other processes through `/proc`, to learn what a build tool does not pass on to its hooks.

use std::ffi::OsString;
use std::fs;

use super::string_of;
use crate::text;

/// A running process, by its id.
#[derive(Clone, Copy, Debug)]
pub struct Process(pub u32);

impl Process {
    /// This process, its parent, and so on. Without `/proc` there is only this process, and all its details are empty.
    pub fn self_and_ancestors() -> impl Iterator<Item = Self> {
        std::iter::successors(Some(Self(std::process::id())), |process| process.process_in_field("PPid:"))
    }

    /// The program and its arguments.
    pub fn words(self) -> Vec<OsString> {
        let line = self.read("cmdline");
        let words = line.split_inclusive(|byte| *byte == 0).map(|word| word.strip_suffix(b"\0").unwrap_or(word));
        words.filter_map(|word| string_of(word.to_vec())).collect()
    }

    /// Its parent, and so on.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.process_in_field("PPid:"), |process| process.process_in_field("PPid:"))
    }

    /// All processes that the system shows.
    pub fn all() -> impl Iterator<Item = Self> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(Self)
    }

    /// The value that an environment variable had when the process started.
    pub fn variable(self, name: &str) -> Option<OsString> {
        let environment = self.read("environ");
        let mut pairs = environment.split(|byte| *byte == 0);
        string_of(pairs.find_map(|pair| pair.strip_prefix(name.as_bytes())?.strip_prefix(b"="))?.to_vec())
    }

    /// When the process started, in clock ticks since boot.
    pub fn start(self) -> Option<u64> {
        // It is the twentieth field after the name, which may hold any character.
        self.read_text("stat").rsplit(')').next()?.split_whitespace().nth(19)?.parse().ok()
    }

    /// A unique name for the process. Its id is not enough, because the system reuses ids.
    pub fn identity(self) -> String {
        format!("{} {:?} {}", self.0, self.start(), boot_id())
    }

    /// Whether a debugger has attached to it.
    pub fn is_traced(self) -> bool {
        self.process_in_field("TracerPid:").is_some()
    }

    fn process_in_field(self, field: &str) -> Option<Self> {
        let id = self.read_text("status").lines().find_map(|line| line.strip_prefix(field)?.trim().parse().ok());
        id.filter(|id| *id != 0).map(Self)
    }

    fn read(self, file: &str) -> Vec<u8> {
        fs::read(format!("/proc/{}/{file}", self.0)).unwrap_or_default()
    }

    fn read_text(self, file: &str) -> String {
        text::decode(&self.read(file)).into_owned()
    }
}

/// Identifies the current boot of this machine, or is empty. Containers on one machine share it, as they share file
/// locks.
pub(crate) fn boot_id() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn this_process_comes_first_and_then_its_parent() {
        let processes: Vec<Process> = Process::self_and_ancestors().collect();
        assert_eq!(processes[0].words(), std::env::args_os().collect::<Vec<_>>());
        assert_eq!(processes[1].0, std::os::unix::process::parent_id());
        assert_eq!(processes[0].variable("PATH"), std::env::var_os("PATH"));
        assert!(Process::all().any(|process| process.0 == std::process::id()));
    }
}
