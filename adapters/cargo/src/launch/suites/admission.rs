//! The admission check: asks the budget and `--fail-fast` before each test that the standard harness starts.
//!
//! The harness has no option for this, so the runtime asks through a socket. Once a test is refused, the threads of all
//! further tests are held. When the harness has reported every admitted test, the process is told to exit.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Read, Write};
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use anstream::adapter::StripBytes;
use ekstazi_core::select::Admission;

use crate::Error;
use crate::record::log::format;

/// Only this format names each test as it ends.
pub const FORMAT: &str = "--format=pretty";

/// How long the harness may take to report a test that has ended. If no report is recognised by then, the held tests
/// run after all.
const REPORT_TIMEOUT: Duration = Duration::from_secs(5);

/// What the harness has reported so far.
#[derive(Default)]
pub struct Progress {
    pub passed: BTreeSet<String>,
    pub failed: BTreeSet<String>,
    has_begun: bool,
    /// The line that is not complete yet.
    line: Vec<u8>,
    colours: StripBytes,
}

enum Message {
    Runtime(Vec<u8>),
    Exited(std::io::Result<ExitStatus>),
}

/// Runs the command. If it was stopped early, this also returns what the harness had reported.
pub fn run(
    mut command: Command,
    mut socket: File,
    admission: &Admission,
) -> Result<(ExitStatus, Option<Progress>), Error> {
    let (sender, messages) = mpsc::channel();
    let reader = socket.try_clone().map_err(Error::start(&command))?;
    let mut child = command.spawn().map_err(Error::start(&command))?;
    let exits = sender.clone();
    // A process that a test leaves behind keeps the socket open, so nothing waits for this thread.
    thread::spawn(move || listen(reader, &sender));
    thread::spawn(move || exits.send(Message::Exited(child.wait())));

    let (mut progress, mut admitted, mut ended, mut last) = (Progress::default(), 0, 0, format::GO);
    let mut answer = |answer: u8| socket.write_all(&[answer]).map_or(format::GO, |()| answer);
    loop {
        let is_overdue = last == format::HOLD && ended >= admitted;
        match messages.recv_timeout(if is_overdue { REPORT_TIMEOUT } else { Duration::MAX }) {
            Ok(Message::Exited(status)) => {
                return Ok((status.map_err(Error::start(&command))?, (last == format::EXIT).then_some(progress)));
            }
            Ok(Message::Runtime(message)) => match message.split_first() {
                Some((&format::PRINTED, text)) if progress.read(text) => admission.fail(),
                Some((&format::ENDED, _)) => ended += 1,
                // A constructor may start threads before the harness starts any test.
                Some((&format::ASKS, _)) if !progress.has_begun => _ = answer(format::GO),
                Some((&format::ASKS, _)) => {
                    last = answer(if admission.admits() || progress.count() == 0 { format::GO } else { format::HOLD });
                    admitted += usize::from(last == format::GO);
                }
                _ => {}
            },
            Err(_) => last = answer(format::GO),
        }
        if last == format::HOLD && progress.count() == admitted {
            last = answer(format::EXIT);
        }
    }
}

fn listen(mut socket: File, sender: &Sender<Message>) {
    let mut buffer = [0; format::MESSAGE];
    while let Ok(length @ 1..) = socket.read(&mut buffer) {
        _ = sender.send(Message::Runtime(buffer[..length].to_vec()));
    }
}

impl Progress {
    /// Whether the harness has begun the line of a test that was then held.
    pub fn is_in_a_line(&self) -> bool {
        !self.line.is_empty()
    }

    fn count(&self) -> usize {
        self.passed.len() + self.failed.len()
    }

    /// Parses more of the output, and returns whether that part reported a failure.
    fn read(&mut self, text: &[u8]) -> bool {
        let failures = self.failed.len();
        self.line.extend(self.colours.strip_next(text).flatten());
        while let Some(end) = self.line.iter().position(|byte| *byte == b'\n') {
            let line: Vec<u8> = self.line.drain(..=end).collect();
            let line = String::from_utf8_lossy(&line);
            self.has_begun |= line.starts_with("running ");
            let Some((test, result)) = line.strip_prefix("test ").and_then(|it| it.split_once(" ... ")) else {
                continue;
            };
            let test = test.split(' ').next().unwrap_or(test).to_owned();
            // With `--nocapture`, what a test prints stands before its result. `--report-time` adds a word after it.
            let mut words = result.split_whitespace().filter(|word| !(word.starts_with('<') && word.ends_with("s>")));
            match (words.next_back(), words.next()) {
                (Some("ok"), None) if self.has_begun => _ = self.passed.insert(test),
                (Some(word), _) if self.has_begun && word.ends_with("FAILED") => _ = self.failed.insert(test),
                _ => {}
            }
        }
        self.failed.len() > failures
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_counts_once_its_line_is_complete() {
        let mut progress = Progress::default();
        assert!(
            !progress
                .read(b"test early ... FAILED\n\nrunning 4 tests\ntest a - should panic ... \x1b[32mok\x1b(B\x1b[m\n")
        );
        assert!(
            !progress.read(b"test i ... ignored, ok\ntest b has been running for over 60 seconds\ntest m::b ... FAI")
        );
        assert!(progress.read(b"LED\ntest c ... ") && progress.is_in_a_line());
        assert_eq!((progress.passed, progress.failed), (["a".into()].into(), ["m::b".into()].into()));
    }

    #[test]
    fn what_a_test_prints_is_not_its_result() {
        let mut progress = Progress::default();
        progress.read(b"running 3 tests\ntest a ... ok so farFAILED\ntest b ... ok then\ntest c ... ok <0.1s>\n");
        assert_eq!((progress.passed, progress.failed), (["c".into()].into(), ["a".into()].into()));
    }
}
