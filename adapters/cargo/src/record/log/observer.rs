//! Runs a program with the observer in it, and reads the observer's log.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitStatus};

use ekstazi_base::Error;
use ekstazi_native::format;

use super::reader::{Event, Log};
use crate::os;
use crate::toolchain::observer;

/// Gives the command's status and its log. `folder` takes the log's file.
pub fn run(command: &mut Command, folder: &Path) -> Result<(ExitStatus, Result<Log, String>), Error> {
    let (library, path) = (observer::ensure()?, folder.join("observer.log"));
    fs::write(&path, []).map_err(Error::file("create", &path))?;
    let child = os::spawn_with_library(command.env(format::OBSERVER_LOG, &path), &library);
    let status = child.and_then(|mut child| child.wait()).map_err(Error::start::<Error>(command))?;
    let events = fs::read(&path)
        .ok()
        .and_then(|bytes| events_in(&bytes))
        .ok_or("the observer did not start in it, or lost its log");
    Ok((status, events.map(|events| Log { events, ..Log::default() }).map_err(String::from)))
}

/// `None` unless the log is whole, and shows that the hooks were in place.
fn events_in(mut bytes: &[u8]) -> Option<Vec<Event>> {
    let mut events = Vec::new();
    while !bytes.is_empty() {
        let (header, rest) = bytes.split_first_chunk::<12>()?;
        let [kind, numbers, length] = [0, 1, 2].map(|word| u32::from_le_bytes(header.as_chunks().0[word]));
        let text;
        (text, bytes) = rest.split_at_checked(length as usize)?;
        let details = [numbers & 0xFFFF, numbers >> 16].map(u64::from);
        events.push(Event {
            thread: 0,
            kind,
            details,
            position: 0,
            stack: Vec::new(),
            text: text.to_vec(),
            after_probes: 0,
        });
    }
    events.iter().any(|event| event.kind == format::PROCESS).then_some(events)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(kind: u32, numbers: u32, text: &str) -> Vec<u8> {
        [[kind, numbers, text.len() as u32].map(u32::to_le_bytes).as_flattened(), text.as_bytes()].concat()
    }

    #[test]
    fn a_log_counts_only_if_it_is_whole_and_has_a_start() {
        let file = entry(format::FILE, 2 | 1 << 16, "C:\\a");
        let log = [entry(format::PROCESS, 0, ""), file.clone()].concat();
        let events = events_in(&log).unwrap();
        assert_eq!((events[1].kind, events[1].details, &events[1].text[..]), (format::FILE, [2, 1], &b"C:\\a"[..]));
        assert!(events_in(&file).is_none() && events_in(&log[..log.len() - 1]).is_none() && events_in(&[]).is_none());
    }
}
