//! Runs a command that may never end, and leaves none of its processes behind if it does not.

use std::fs::File;
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use super::End;
use crate::os::exit::{Exit, Failure};
use crate::os::process::{self, Supervisor};

const TICK: Duration = Duration::from_millis(50);

/// How long a command may take to end by itself once it is told to.
const GRACE: Duration = Duration::from_secs(3);

/// A command that has printed this many bytes is taken to hang.
const LONGEST_OUTPUT: u64 = 1 << 28;

/// Gives how the command ended, and after how many milliseconds.
pub fn run(
    command: &mut Command,
    mut output: &File,
    timeout: Option<Duration>,
    supervisor: &mut Supervisor,
) -> Result<(End, u64), Failure> {
    let copy = || output.try_clone().map_err(Failure::new);
    command.stdin(Stdio::null()).stdout(copy()?).stderr(copy()?);
    let started = Instant::now();
    let mut child = process::spawn_group(command)?;
    let (group, (sender, ends)) = (child.id(), mpsc::channel());
    thread::spawn(move || sender.send((child.wait(), started.elapsed())));
    loop {
        if let Ok((status, time)) = ends.recv_timeout(TICK) {
            let end = if status.map_err(Failure::new)?.success() { End::Green } else { End::Red };
            // A signal to the whole tree of processes ends the command too, and that is no result.
            return supervisor.interruption().map_or(Ok((end, time.as_millis() as u64)), |exit| Err(interrupted(exit)));
        }
        let (interruption, time) = (supervisor.interruption(), started.elapsed());
        let is_flooding = output.metadata().is_ok_and(|file| file.len() > LONGEST_OUTPUT);
        if interruption.is_some() || is_flooding || timeout.is_some_and(|limit| time > limit) {
            process::end_group(group, || _ = ends.recv_timeout(GRACE));
            // The end of the output is what the user is shown of a step that went wrong.
            let limit = if is_flooding { "its output grew too long" } else { "it took too long; see --timeout" };
            _ = interruption.is_none().then(|| writeln!(output, "\nekstazi ended the command because {limit}"));
            return interruption.map_or(Ok((End::Hung, time.as_millis() as u64)), |exit| Err(interrupted(exit)));
        }
    }
}

pub fn interrupted(exit: Exit) -> Failure {
    Failure { exit, message: "interrupted; the same command goes on from here".to_owned() }
}
