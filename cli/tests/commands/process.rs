//! The command's streams, status and signals pass through.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};

use libc::{SIGHUP, SIGINT, SIGTERM, c_int};

use crate::project::Project;
use crate::signals;

/// Says `ready`, then the name of each signal that it gets, and ends after TERM or half a minute.
const LISTENER: &str = "trap 'echo INT' INT; trap 'echo HUP' HUP; trap 'echo TERM; exit 7' TERM
    echo ready; n=0; while [ $n -lt 1500 ]; do n=$((n + 1)); sleep 0.02; done";

#[test]
fn the_status_is_the_commands_own() {
    let project = Project::new();
    for code in [0, 1, 2, 77, 255] {
        project.ekstazi(&format!("run -- sh -c 'exit {code}'")).exits(code).says("not a supported build tool");
    }
}

#[test]
fn a_command_that_is_told_to_end_does_not_pass() {
    let project = Project::new();
    let ran =
        project.ekstazi("run -- sh -c 'trap \"exit 0\" TERM; kill $PPID; for i in $(seq 300); do sleep 0.1; done'");
    assert_eq!(ran.code, None, "{ran:?}");
}

#[test]
fn streams_and_arguments_are_untouched() {
    let project = Project::new();
    let mut command = project.command(r#"-q run -- sh -c 'cat; printf "%s|" "$@" >&2' sh --all '' 'a b' -- -v"#);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let bytes = b"\x1b[1m\xff\0\r\nno line end";
    child.stdin.take().unwrap().write_all(bytes).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.stdout.as_slice(), output.stderr.as_slice()), (&bytes[..], &b"--all||a b|--|-v|"[..]));
}

#[test]
fn a_program_that_cannot_start_is_named_with_advice() {
    let project = Project::new();
    project.ekstazi("run -- no-such-tool test").exits(127).says("`no-such-tool`").says("install it");
    project.ekstazi("run -- ./no-such-script").exits(127).says("no such file");
    project.ekstazi("run -- ./runner.sh").exits(126).says("executable");
    project.assert_no_temporary_folder_is_left();
}

#[test]
fn we_die_of_the_signal_that_the_command_died_of() {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        let project = Project::new();
        let running = Running::start(project.command("-q run -- sh -c 'echo ready; exec sleep 30'"), None);
        running.send(signal);
        assert_eq!(running.end().0.signal(), Some(signal));
        project.assert_no_temporary_folder_is_left();
    }
}

#[test]
fn we_wait_for_a_command_that_handles_a_signal() {
    let project = Project::new();
    let mut running = Running::start(listener(&project, ""), None);
    running.send(SIGINT);
    assert_eq!(running.line(), "INT\n");
    running.send(SIGTERM);
    let (status, rest) = running.end();
    assert_eq!((status.code(), rest.as_str()), (Some(7), "TERM\n"));
}

#[test]
fn a_signal_that_the_caller_ignores_stays_ignored() {
    let project = Project::new();
    let running = Running::start(listener(&project, ""), Some(SIGHUP));
    running.send(SIGHUP);
    running.send(SIGTERM);
    assert_eq!(running.end().1, "TERM\n");
}

/// `setsid` puts the command out of the terminal's reach, so any SIGINT that it gets comes from us.
#[cfg(target_os = "linux")]
#[test]
#[expect(unsafe_code, reason = "the standard library has no terminals")]
fn ctrl_c_is_not_sent_a_second_time() {
    use std::io::Read;
    use std::os::fd::FromRawFd;
    use std::ptr::{null, null_mut};

    let project = Project::new();
    let (mut master, mut slave) = (0, 0);
    // SAFETY: `openpty` gives two new descriptors, and each gets one owner.
    let (mut keyboard, terminal) = unsafe {
        assert_eq!(libc::openpty(&mut master, &mut slave, null_mut(), null(), null()), 0);
        (std::fs::File::from_raw_fd(master), Stdio::from_raw_fd(slave))
    };
    let mut command = listener(&project, "setsid");
    // SAFETY: both calls may be made between `fork` and `exec`.
    unsafe {
        command.stdin(terminal).pre_exec(|| {
            let owns_terminal = libc::setsid() >= 0 && libc::ioctl(0, libc::TIOCSCTTY, 0) == 0;
            if owns_terminal { Ok(()) } else { Err(std::io::Error::last_os_error()) }
        })
    };
    let running = Running::start(command, None);
    keyboard.write_all(b"\x03").unwrap();
    // The terminal echoes `^C` after it has sent the signal.
    keyboard.read_exact(&mut [0; 2]).unwrap();
    running.send(SIGTERM);
    let (status, rest) = running.end();
    assert_eq!((status.code(), rest.as_str()), (Some(7), "TERM\n"));
}

#[test]
fn an_interrupted_run_ends_quietly_and_records_nothing() {
    let project = Project::new();
    project.write("tests/Mode", "if [ -n \"${MODE:-}\" ]; then exec sh -c 'echo waits; exec sleep 30'; fi");
    let mut command = project.command("MODE=slow -q run -- sh -c 'echo ready; exec sh runner.sh'");
    command.process_group(0).stderr(Stdio::piped());
    let mut running = Running::start(command, None);
    while !matches!(running.line().as_str(), "waits\n" | "") {}
    let errors = running.child.stderr.take().unwrap();
    send(-running.child.id().cast_signed(), SIGINT);
    assert_eq!(running.end().0.signal(), Some(SIGINT));
    // The hook shares this pipe, so its end is the hook's end too.
    assert_eq!(std::io::read_to_string(errors).unwrap(), "");
    project.run("").ran("Idle Mode Tax");
}

fn listener(project: &Project, wrapper: &str) -> Command {
    let mut command = project.command(&format!("-q run -- {wrapper} sh -c"));
    command.arg(LISTENER);
    command
}

/// The binary, once its command has said `ready`.
struct Running {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Running {
    fn start(mut command: Command, ignored: Option<c_int>) -> Self {
        let mut child = signals::reset(&mut command, ignored).stdout(Stdio::piped()).spawn().unwrap();
        let mut running = Self { output: BufReader::new(child.stdout.take().unwrap()), child };
        assert_eq!(running.line(), "ready\n");
        running
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        line
    }

    fn send(&self, signal: c_int) {
        send(self.child.id().cast_signed(), signal);
    }

    fn end(mut self) -> (ExitStatus, String) {
        (self.child.wait().unwrap(), std::io::read_to_string(self.output).unwrap())
    }
}

#[expect(unsafe_code, reason = "the standard library can send no signal but SIGKILL")]
pub fn send(target: libc::pid_t, signal: c_int) {
    // SAFETY: `kill` touches no memory, and the target is a child that has not been reaped, or its group.
    assert_eq!(unsafe { libc::kill(target, signal) }, 0);
}
