//! Signals a build in each way that a terminal or a CI system does, and checks that none of its processes stays.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{io, thread};

use crate::expectations::Fault;

/// Set for an interrupted build, so that a test knows to wait for the signal. Its value marks the build's processes.
const MARK: &str = "SCENARIO_INTERRUPTED";

/// Each signal, and whether it goes to the whole process group.
const WAYS: [(&str, bool); 4] = [("INT", true), ("KILL", true), ("TERM", false), ("KILL", false)];

/// How long a build may take to begin a test, and its processes to end.
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// Interrupts two builds in each of the [`WAYS`]: one at a random moment within `usual`, the time that a build takes,
/// and one after a test has written to `log`.
pub fn play(
    build: impl Fn() -> Result<Command, Fault>,
    usual: Duration,
    log: &Path,
    output: &Path,
) -> Result<(), Fault> {
    let mut random = fastrand::Rng::with_seed(1);
    for ((signal, is_group), is_in_test) in WAYS.into_iter().flat_map(|way| [(way, false), (way, true)]) {
        fs::write(log, "")?;
        let (mut command, output) = (build()?, File::create(output)?);
        command.env(MARK, log).stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(crate::signals::reset(&mut command, None), 0);
        let mut child = command.spawn()?;
        let has_begun = || fs::metadata(log).is_ok_and(|log| log.len() > 0);
        let has_started =
            wait_until(if is_in_test { TIME_LIMIT } else { usual.mul_f64(random.f64()) }, has_begun) || !is_in_test;
        let target = format!("{}{}", if is_group { "-" } else { "" }, child.id());
        send(signal, &[target])?;
        wait_until(TIME_LIMIT, || marked(log).is_empty());
        let (ids, names): (Vec<String>, Vec<String>) = marked(log).into_iter().unzip();
        if !ids.is_empty() {
            send("KILL", &ids)?;
        }
        let complaint = match child.wait()? {
            _ if !has_started => "no test had begun".to_owned(),
            _ if !ids.is_empty() => format!("these processes were still running: {}", names.join("; ")),
            status if status.success() => "the build passed".to_owned(),
            _ => continue,
        };
        let whom = if is_group { "the group" } else { "the first process" };
        return Err(Fault::broke(format!("at SIG{signal} to {whom}, {complaint}")));
    }
    Ok(())
}

fn wait_until(limit: Duration, condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !condition() && start.elapsed() < limit {
        thread::sleep(Duration::from_millis(20));
    }
    condition()
}

fn send(signal: &str, targets: &[String]) -> io::Result<()> {
    Command::new("bash").args(["-c", r#"kill -s "$0" -- "$@""#, signal]).args(targets).output().map(drop)
}

/// The id and the command line of each process of the build. The C# compiler's server is meant to outlive it.
fn marked(log: &Path) -> Vec<(String, String)> {
    let entry = format!("{MARK}={}", log.display());
    let process = |folder: fs::DirEntry| {
        let read = |name| Some(String::from_utf8_lossy(&fs::read(folder.path().join(name)).ok()?).into_owned());
        read("environ")?.split('\0').find(|variable| *variable == entry)?;
        let words = read("cmdline").filter(|words| !words.contains("VBCSCompiler"))?;
        Some((folder.file_name().into_string().ok()?, words.replace('\0', " ")))
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(process).collect()
}
