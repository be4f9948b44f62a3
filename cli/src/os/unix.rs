//! Signals and process groups on Unix.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::{fs, io};

use ekstazi_base::paths_in;
use libc::{SIGCHLD, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM, c_int, siginfo_t};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use super::exit::{Exit, Failure};
use super::process::{cannot_supervise, spawn};

/// Holds back the signals that would end this process before it has cleaned up.
pub struct Supervisor {
    signals: SignalsInfo<WithRawSiginfo>,
    /// The last signal that came while a command was running.
    passed_on: Option<i32>,
}

impl Supervisor {
    pub fn new() -> Result<Self, Failure> {
        // Leave ignored signals alone, as under `nohup`: the child inherits that state only if we set no handler.
        let signals = [SIGINT, SIGQUIT, SIGTERM, SIGHUP].into_iter().filter(|signal| !is_ignored(*signal));
        SignalsInfo::new(signals.chain([SIGCHLD]))
            .map(|signals| Self { signals, passed_on: None })
            .map_err(cannot_supervise)
    }

    /// The exit that a signal asked for while no command was running.
    pub fn interruption(&mut self) -> Option<Exit> {
        self.signals.pending().map(|info| info.si_signo).find(|signal| *signal != SIGCHLD).map(Exit::Signal)
    }

    /// The same, or else that of a signal which a command got. Its exit status need not show that.
    pub fn any_interruption(&mut self) -> Option<Exit> {
        self.interruption().or(self.passed_on.map(Exit::Signal))
    }

    /// Starts the command and waits for its end.
    pub fn run(&mut self, command: &mut Command) -> Result<Exit, Failure> {
        let (mut child, mut got_sigterm) = (spawn(command)?, false);
        loop {
            if let Some(status) = child.try_wait().map_err(cannot_supervise)? {
                // `dotnet test` answers SIGTERM with a success, though it has not run its tests.
                for info in self.signals.pending().filter(|info| info.si_signo != SIGCHLD) {
                    self.passed_on = Some(info.si_signo);
                    got_sigterm |= info.si_signo == SIGTERM;
                }
                return Ok(if got_sigterm && status.success() { Exit::Signal(SIGTERM) } else { status.into() });
            }
            for info in self.signals.wait().filter(|info| info.si_signo != SIGCHLD) {
                self.passed_on = Some(info.si_signo);
                if !is_from_terminal(&info) {
                    got_sigterm |= info.si_signo == SIGTERM;
                    send(child.id().cast_signed(), info.si_signo);
                }
            }
        }
    }
}

/// Keeps this process alive through the signals that a terminal sends to every process of a build. Returns a flag that
/// Ctrl-C sets.
pub fn survive_terminal_signals() -> io::Result<Arc<AtomicBool>> {
    let interrupted = Arc::default();
    signal_hook::flag::register(SIGINT, Arc::clone(&interrupted))?;
    signal_hook::flag::register(SIGQUIT, Arc::default())?;
    Ok(interrupted)
}

/// Sends SIGTERM to a process group, calls `wait`, and then sends SIGKILL.
pub fn end_group(leader: u32, wait: impl FnOnce()) {
    send(-leader.cast_signed(), SIGTERM);
    wait();
    send(-leader.cast_signed(), SIGKILL);
}

/// Kills all descendants of this process. It finds them only on systems with Linux's `/proc`.
pub fn kill_descendants() {
    let (mut found, mut done) = (vec![std::process::id().cast_signed()], 0);
    while let Some(parent) = found.get(done) {
        let threads = paths_in(Path::new(&format!("/proc/{parent}/task")));
        let children: String = threads.flat_map(|thread| fs::read_to_string(thread.join("children"))).collect();
        found.extend(children.split_whitespace().flat_map(str::parse::<i32>));
        done += 1;
    }
    for id in &found[1..] {
        send(*id, SIGKILL);
    }
}

/// Makes the kernel send the command SIGTERM if we are killed. The kernel watches the calling thread, so that thread
/// must be the one that waits for the command.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the standard library cannot ask for that")]
pub fn end_with_us(command: &mut Command) {
    // SAFETY: `prctl` may be called between `fork` and `exec`, and takes no pointer here.
    let ask = || unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, SIGTERM as libc::c_ulong);
        Ok(())
    };
    // SAFETY: as above.
    unsafe { std::os::unix::process::CommandExt::pre_exec(command, ask) };
}

/// Whether a terminal sent the signal, in which case the child has it already.
fn is_from_terminal(info: &siginfo_t) -> bool {
    #[cfg(target_os = "linux")]
    let from_terminal = info.si_code == libc::SI_KERNEL;
    // Other systems do not tell a terminal from `kill`.
    #[cfg(not(target_os = "linux"))]
    let from_terminal = fs::File::open("/dev/tty").is_ok();
    from_terminal && matches!(info.si_signo, SIGINT | SIGQUIT)
}

#[expect(unsafe_code, reason = "the standard library can send no signal but SIGKILL")]
fn send(to: i32, signal: c_int) {
    // SAFETY: `kill` touches no memory. A number is not reused while its child is unreaped or its group has a member.
    unsafe { libc::kill(to, signal) };
}

#[expect(unsafe_code, reason = "the standard library cannot ask how a signal is handled")]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and without a new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
