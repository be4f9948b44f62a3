//! Runs a command to its end, or to a time limit.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{io, thread};

/// Runs the command with both of its streams in the file `log`, and returns whether it succeeded.
///
/// The output goes to a file because a build daemon that outlives the command would hold a pipe open.
pub fn succeeds(mut command: Command, log: &Path, limit: Duration) -> io::Result<bool> {
    let output = File::create(log)?;
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child = command
        .spawn()
        .map_err(|error| io::Error::other(format!("cannot start {}: {error}", command.get_program().display())))?;
    if let Some(status) = wait(&mut child, limit)? {
        return Ok(status.success());
    }
    kill_with_descendants(&mut child)?;
    child.wait()?;
    Err(io::Error::other(format!("no answer in {limit:?}")))
}

/// What a command wrote to `log`.
pub fn output(log: &Path) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(log)?).into_owned())
}

fn wait(child: &mut Child, limit: Duration) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    loop {
        let status = child.try_wait()?;
        if status.is_some() || start.elapsed() >= limit {
            return Ok(status);
        }
        thread::sleep(Duration::from_millis(10));
    }
}

#[cfg(unix)]
#[expect(unsafe_code, reason = "the standard library cannot signal a process group")]
fn kill_with_descendants(child: &mut Child) -> io::Result<()> {
    let group = child.id().try_into().map_err(io::Error::other)?;
    // SAFETY: `killpg` takes no pointer. The child leads the group and is not yet reaped, so the id is still ours.
    if unsafe { libc::killpg(group, libc::SIGKILL) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

#[cfg(not(unix))]
fn kill_with_descendants(child: &mut Child) -> io::Result<()> {
    Command::new("taskkill").args(["/F", "/T", "/PID", &child.id().to_string()]).output().map(drop)
}
