//! Appends to the log. An entry is one write, so it survives a kill and needs no lock.

use std::cell::Cell;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::OnceLock;

use ekstazi_native::Recorder;
use ekstazi_native::sys::windows::api::keeping_errno;

static LOG: OnceLock<(File, PathBuf)> = OnceLock::new();

thread_local! {
    /// Whether the hooks are switched off, because the observer itself is at work.
    static IS_QUIET: Cell<bool> = const { Cell::new(false) };
}

pub struct Log;

impl Log {
    /// Says whether the file could be opened.
    pub fn open(path: PathBuf) -> bool {
        File::options().append(true).open(&path).is_ok_and(|file| LOG.set((file, path)).is_ok())
    }
}

impl Recorder for Log {
    fn quietly(work: impl FnOnce()) {
        if LOG.get().is_some() && !IS_QUIET.replace(true) {
            keeping_errno(work);
            IS_QUIET.set(false);
        }
    }

    fn report(kind: u32, [first, second]: [u64; 2], text: &[u8]) {
        let Some((file, path)) = LOG.get() else { return };
        let header = [kind, first as u32 | (second as u32) << 16, text.len() as u32].map(u32::to_le_bytes);
        let entry = [header.as_flattened(), text].concat();
        if !(&*file).write(&entry).is_ok_and(|length| length == entry.len()) {
            // Nothing may be recorded from a log that lacks an entry, so it loses the one that shows the start too.
            _ = File::create(path);
        }
    }

    fn explain(_: u8) -> u8 {
        0
    }
}
