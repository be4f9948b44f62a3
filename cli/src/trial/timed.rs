//! Runs a command with a time limit, and kills its whole process group if it hangs.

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

/// Returns how the command ended, and after how many milliseconds.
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
            // If we were signalled, the command probably was too, so its exit status means nothing.
            return supervisor.interruption().map_or(Ok((end, time.as_millis() as u64)), |exit| Err(interrupted(exit)));
        }
        let (interruption, time) = (supervisor.interruption(), started.elapsed());
        let is_flooding = output.metadata().is_ok_and(|file| file.len() > LONGEST_OUTPUT);
        if interruption.is_some() || is_flooding || timeout.is_some_and(|limit| time > limit) {
            process::end_group(group, || _ = ends.recv_timeout(GRACE));
            // Append the reason to the log, whose last lines are shown to the user.
            let limit = if is_flooding { "its output grew too long" } else { "it took too long; see --timeout" };
            if interruption.is_none() {
                _ = writeln!(output, "\nekstazi ended the command because {limit}");
            }
            return interruption.map_or(Ok((End::Hung, time.as_millis() as u64)), |exit| Err(interrupted(exit)));
        }
    }
}

pub fn interrupted(exit: Exit) -> Failure {
    Failure { exit, message: "interrupted; run the same command again to resume".to_owned() }
}
