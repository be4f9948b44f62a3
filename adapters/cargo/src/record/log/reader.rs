//! Parses a log into threads, processes and events.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use ekstazi_base::exact_text;

use super::format;

pub type ThreadId = u32;

#[derive(Default)]
pub struct Log {
    /// A parent comes before its children, unless they are in different processes.
    pub threads: BTreeMap<ThreadId, Thread>,
    /// Each process, by the id of its first thread.
    pub processes: BTreeMap<ThreadId, Process>,
    /// The uses of inputs, in their order.
    pub events: Vec<Event>,
    /// What the harness printed, if the recording asked for that.
    pub output: Vec<u8>,
    /// What the witness logged meanwhile.
    pub witness: ekstazi_witness::Log,
}

#[derive(Default)]
pub struct Thread {
    /// Its process's first thread.
    pub process: ThreadId,
    /// The thread of that process which started it.
    pub parent: Option<ThreadId>,
    /// The probes that it passed, each once and in order. Probes are numbered from one.
    pub probes: Vec<u32>,
    /// Its start and end, in nanoseconds. The end is `u64::MAX` if it never ended.
    pub lifetime: Range<u64>,
}

#[derive(Default)]
pub struct Process {
    pub id: u64,
    pub parent_id: u64,
    pub program: PathBuf,
    /// How many probes its program has.
    pub probes: u64,
    /// Whether it printed a source location to standard error, as a panic and `dbg!` do.
    pub has_printed_location: bool,
    /// The numbers of its [`format::CHANGES`] event.
    changes: Vec<u64>,
}

pub struct Event {
    pub thread: ThreadId,
    pub kind: u32,
    pub details: [u64; 2],
    /// How much the witness had logged before.
    pub position: u64,
    /// The return addresses, innermost first.
    pub stack: Vec<u64>,
    pub text: Vec<u8>,
    /// How many probes its thread had passed.
    pub after_probes: usize,
}

impl Log {
    /// Parses a log. A thread that died while writing an entry leaves zeros, which are skipped: it never did what it
    /// was about to report.
    pub fn parse(bytes: &[u8]) -> Self {
        let (mut log, (mut words, _)) = (Self::default(), bytes.as_chunks::<8>());
        let halves = |word: &[u8; 8]| ((u64::from_le_bytes(*word) >> 32) as u32, u64::from_le_bytes(*word) as u32);
        while let Some((thread, tag)) = words.split_off_first().map(halves) {
            if tag & format::EVENT == 0 {
                if let Some(thread) = log.threads.get_mut(&thread) {
                    thread.probes.push(tag);
                }
                continue;
            }
            let (count, length) = words.split_off_first().map_or((0, 0), halves);
            let (Some(numbers), Some(text)) =
                (words.split_off(..count as usize), words.split_off(..length.div_ceil(8) as usize))
            else {
                break;
            };
            let numbers: Vec<u64> = numbers.iter().copied().map(u64::from_le_bytes).collect();
            log.add(thread, tag & !format::EVENT, &numbers, &text.as_flattened()[..length as usize]);
        }
        log
    }

    /// The process in which an event happened.
    pub fn process_of(&self, event: &Event) -> &Process {
        &self.processes[&self.threads[&event.thread].process]
    }

    fn add(&mut self, thread: ThreadId, kind: u32, numbers: &[u64], text: &[u8]) -> Option<()> {
        match (kind, numbers) {
            (format::PROCESS, &[id, parent_id, probes, now]) => {
                let program = path_of(text);
                self.processes.insert(thread, Process { id, parent_id, program, probes, ..Process::default() });
                self.threads.insert(thread, Thread { process: thread, lifetime: now..u64::MAX, ..Thread::default() });
            }
            (format::THREAD, &[parent, now]) => {
                let (process, parent) = (self.threads.get(&(parent as u32))?.process, Some(parent as u32));
                self.threads.insert(thread, Thread { process, parent, probes: Vec::new(), lifetime: now..u64::MAX });
            }
            (format::END, &[now]) => self.threads.get_mut(&thread)?.lifetime.end = now,
            (format::CHANGES, _) => self.process_mut(thread)?.changes = numbers.to_vec(),
            (format::PLACE, _) => self.process_mut(thread)?.has_printed_location = true,
            (format::OUTPUT, _) => self.output.extend(text),
            (format::FILE.., [first, second, position, stack @ ..]) => {
                let (details, after_probes) = ([*first, *second], self.threads.get(&thread)?.probes.len());
                self.events.push(Event {
                    thread,
                    kind,
                    details,
                    position: *position,
                    stack: stack.to_vec(),
                    text: text.to_vec(),
                    after_probes,
                });
            }
            _ => {}
        }
        Some(())
    }

    fn process_mut(&mut self, thread: ThreadId) -> Option<&mut Process> {
        self.processes.get_mut(&self.threads.get(&thread)?.process)
    }
}

impl Event {
    /// Its text as a path.
    pub fn path(&self) -> PathBuf {
        path_of(&self.text)
    }
}

fn path_of(bytes: &[u8]) -> PathBuf {
    exact_text::to_os(&exact_text::of_bytes(bytes)).into()
}

impl Process {
    /// Whether the data at these addresses may have differed from its initial value: at any time, or only `at_end`.
    pub fn has_changed(&self, place: &Range<u64>, at_end: bool) -> bool {
        let [start, end, changes @ ..] = &self.changes[..] else { return true };
        let (words, _) = changes.as_chunks::<3>();
        let words = &words[words.partition_point(|[address, ..]| address + 8 <= place.start)..];
        let differs = |&[address, ever, now]: &[u64; 3]| {
            let bytes = if at_end { now } else { ever }.to_le_bytes();
            (address..).zip(bytes).any(|(address, bits)| bits != 0 && place.contains(&address))
        };
        place.start < *start || place.end > *end || words.iter().take_while(|[it, ..]| *it < place.end).any(differs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_counts_for_the_byte_that_it_is_in() {
        let process = Process { changes: vec![64, 128, 72, 0xFF00, 0, 96, 1, 1], ..Process::default() };
        assert!(process.has_changed(&(73..74), false) && !process.has_changed(&(73..74), true));
        assert!(!process.has_changed(&(64..73), false) && !process.has_changed(&(74..96), false));
        assert!(process.has_changed(&(90..100), true) && process.has_changed(&(120..130), true));
        assert!(Process::default().has_changed(&(64..65), true), "a process that died may have changed anything");
    }

    #[test]
    fn a_log_that_is_cut_anywhere_gives_what_came_before() {
        let event = |kind: u32| 1 << 32 | u64::from(format::EVENT | kind);
        let words = [event(format::PROCESS), 4 << 32 | 2, 77, 76, 9, 5, 0x612F, 1 << 32 | 4, 0, 1 << 32 | 6];
        let bytes = words.map(u64::to_le_bytes).concat();
        let log = Log::parse(&bytes);
        assert_eq!((&log.processes[&1].program, &log.threads[&1].probes), (&"/a".into(), &vec![4, 6]));
        assert!((0..56).all(|length| Log::parse(&bytes[..length]).processes.is_empty()));
    }
}
