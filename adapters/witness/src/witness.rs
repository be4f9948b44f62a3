//! The witness of one execution, from before its tests start until its log is read.

use std::path::{Path, PathBuf};
use std::{env, fs};

use ekstazi_adapter::hook_cache;
use ekstazi_base::{Checksum, Error};

use crate::log::{self, Log};
use crate::os::{self, Memory};

/// The variable that is `off` to do without the witness, or `audit` to be told of all that no hook explains.
pub const VARIABLE: &str = "EKSTAZI_WITNESS";

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/witness.so"));
const IMAGE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/witness.image"));

/// The memory that all watched processes of one execution share, or why there is none.
pub struct Witness {
    memory: Result<Memory, String>,
    is_audit: bool,
}

impl Witness {
    /// Makes the witness for an execution. With `shares_input`, the tests inherit this process's standard input.
    pub fn new(shares_input: bool) -> Self {
        let mode = env::var(VARIABLE).unwrap_or_default();
        let memory = match mode.as_str() {
            "off" => Err(format!("{VARIABLE} is `off`")),
            "" | "on" | "audit" if IMAGE.is_empty() => Err("the witness runs only on x86-64 Linux".to_owned()),
            "" | "on" | "audit" => {
                Memory::new(IMAGE, shares_input).map_err(|it| format!("the witness has no memory: {it}"))
            }
            _ => Err(format!("{VARIABLE} is none of `on`, `off` and `audit`")),
        };
        Self { memory, is_audit: mode == "audit" }
    }

    /// Whether this build has a witness at all.
    pub const fn exists() -> bool {
        !IMAGE.is_empty()
    }

    /// No witness, for this reason.
    pub fn none(why: &str) -> Self {
        Self { memory: Err(why.to_owned()), is_audit: false }
    }

    /// The path by which a test process loads the witness, if there is one.
    pub fn path(&self) -> Option<&str> {
        self.memory.as_ref().ok().map(Memory::path)
    }

    /// Whether a test process is to have all its threads watched from its start.
    pub fn is_audit(&self) -> bool {
        self.is_audit
    }

    /// The witness as a shared library in the user's cache, for a runtime that cannot map it by itself.
    pub fn library() -> Result<PathBuf, Error> {
        let folder = hook_cache::folder(&format!("witness-{:.16}", Checksum::of(LIBRARY).to_string()))?;
        let name = "libekstazi_witness.so";
        hook_cache::ensure(&folder, |draft| fs::write(draft.join(name), LIBRARY).map_err(Error::file("write", draft)))?;
        Ok(folder.join(name))
    }

    /// Watches the programs that `start` starts on this thread. A process can do so for only one witness.
    pub fn watch<T>(&self, start: impl FnOnce() -> T) -> T {
        os::watching(self.path(), start)
    }

    /// Lets go of every process that still runs, and reads the log.
    pub fn finish(self) -> Log {
        self.finish_with(|_, _| false)
    }

    /// The same, for an adapter that knows which programs, with which arguments, only ask whether files exist.
    pub fn finish_with(self, only_probes: fn(&Path, &[String]) -> bool) -> Log {
        let entries =
            self.memory.and_then(|memory| memory.close().map_err(|it| format!("its log cannot be read: {it}")));
        Log { entries: entries.map(|bytes| log::parse(&bytes, only_probes)), is_audit: self.is_audit }
    }
}
