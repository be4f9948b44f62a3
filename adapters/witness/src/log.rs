//! Parses the witness's log. `ekstazi_native::witness` has its layout.

use std::path::{Path, PathBuf};

use ekstazi_base::exact_text;
use ekstazi_core::inputs::NameableVariables;
use ekstazi_native::witness::{self, entry};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub type ProcessId = u32;

/// What the witness logged in one execution. It has no argument of a program, so it may be stored.
#[derive(Serialize, Deserialize)]
pub struct Log {
    /// The entries, or why there are none.
    pub(crate) entries: Result<Vec<Entry>, String>,
    pub(crate) is_audit: bool,
}

impl Default for Log {
    fn default() -> Self {
        Self { entries: Err("there was no witness".to_owned()), is_audit: false }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    pub position: u64,
    pub process: ProcessId,
    pub owner: u64,
    pub fact: Fact,
}

/// The kinds of entry in [`entry`]. Paths are exact text.
#[derive(Serialize, Deserialize)]
pub(crate) enum Fact {
    Host,
    AllThreads,
    Forked {
        parent: ProcessId,
    },
    /// `variables` is the group that the arguments name.
    Executes {
        program: String,
        variables: Option<String>,
        only_probes: bool,
    },
    NotExecuted,
    Followed(ProcessId),
    Planted {
        executable: String,
    },
    Aside {
        why: u64,
        released: ProcessId,
    },
    File {
        uses: u64,
        found: u64,
        path: String,
    },
    Bound(Vec<u8>),
    Peer {
        is_datagram: bool,
        address: Vec<u8>,
    },
    Input,
    ExpectedPath {
        uses: u64,
        path: String,
    },
    ExpectedPort(u16),
    Label(u64),
}

/// A process that died while it wrote an entry never did what it was about to log, so that entry is skipped.
pub(crate) fn parse(bytes: &[u8], only_probes: fn(&Path, &[String]) -> bool) -> Vec<Entry> {
    const HEAD: usize = size_of::<witness::Entry>() / 8;
    let (words, _) = bytes.as_chunks::<8>();
    let (mut entries, mut at) = (Vec::new(), 0);
    // The arguments of each `Executes`, and the latest one of each process.
    let (mut arguments, mut latest) = (FxHashMap::<usize, Vec<String>>::default(), FxHashMap::default());
    while let Some(head) = words.get(at..).and_then(<[_]>::first_chunk::<HEAD>) {
        let [sizes, kind, owner, first, second] = head.map(u64::from_le_bytes);
        let (length, process, position) = (sizes as u32 as usize, (sizes >> 32) as ProcessId, at as u64 * 8);
        let Some(text) = bytes.get((at + HEAD) * 8..).and_then(|rest| rest.get(..length)) else { break };
        at += if sizes == 0 { 1 } else { HEAD + length.div_ceil(8) };
        let name = || exact_text::of_bytes(text).into_owned();
        let fact = match kind {
            _ if sizes == 0 => continue,
            entry::HOST => Fact::Host,
            entry::ALL_THREADS => Fact::AllThreads,
            entry::FORKED => Fact::Forked { parent: first as ProcessId },
            entry::EXECUTES => {
                latest.insert(process, entries.len());
                Fact::Executes { program: name(), variables: None, only_probes: false }
            }
            entry::ARGUMENT => {
                latest.get(&process).into_iter().for_each(|index| arguments.entry(*index).or_default().push(name()));
                continue;
            }
            entry::NOT_EXECUTED => Fact::NotExecuted,
            entry::FOLLOWED => Fact::Followed(first as ProcessId),
            entry::PLANTED => Fact::Planted { executable: name() },
            entry::ASIDE => Fact::Aside { why: first, released: second as ProcessId },
            entry::FILE => Fact::File { uses: first, found: second, path: name() },
            entry::BOUND => Fact::Bound(text.to_vec()),
            entry::PEER => Fact::Peer { is_datagram: first != 0, address: text.to_vec() },
            entry::INPUT => Fact::Input,
            entry::EXPECTED_PATH => Fact::ExpectedPath { uses: first, path: name() },
            entry::EXPECTED_PORT => Fact::ExpectedPort(first as u16),
            entry::LABEL => Fact::Label(first),
            _ => continue,
        };
        entries.push(Entry { position, process, owner, fact });
    }
    for (index, words) in arguments {
        if let Fact::Executes { program, variables, only_probes: probes } = &mut entries[index].fact {
            let mut nameable = NameableVariables::default();
            nameable.add_arguments(&words);
            (*variables, *probes) =
                ((!nameable.is_empty()).then(|| nameable.group()), only_probes(&path_of(program), &words));
        }
    }
    entries
}

pub(crate) fn path_of(text: &str) -> PathBuf {
    exact_text::to_os(text).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_that_is_cut_or_has_a_gap_gives_its_whole_entries() {
        let file = [7 << 32 | 2, entry::FILE, 0, 4, 1, 0x612F];
        let unfinished = [7 << 32, 0, 0, 0, 0];
        let words = [&file[..], &[0; 6], &unfinished, &file].concat();
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let positions = |bytes| Vec::from_iter(parse(bytes, |_, _| false).iter().map(|entry| entry.position));
        assert_eq!(positions(&bytes), [0, 17 * 8]);
        assert!((0..42).all(|length| positions(&bytes[..length]).is_empty()));
    }
}
