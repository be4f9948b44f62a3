//! Ctrl-C and process trees on Windows.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::{io, ptr};

use windows_sys::Win32::Foundation::{HANDLE, STATUS_CONTROL_C_EXIT};
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation, SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use super::exit::{Exit, Failure};
use super::process::{cannot_supervise, spawn};

/// Kills a process with all that it has started.
pub fn end_group(leader: u32, wait: impl FnOnce()) {
    _ = Command::new("taskkill").args(["/T", "/F", "/PID", &leader.to_string()]).output();
    wait();
}

/// Kills this process and all its descendants.
pub fn kill_descendants() {
    end_group(std::process::id(), || ());
}

/// Keeps this process alive through Ctrl-C and Ctrl-Break. Returns a flag that either sets.
#[expect(unsafe_code, reason = "the standard library has no handlers for the console")]
pub fn survive_terminal_signals() -> io::Result<Arc<AtomicBool>> {
    static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
    extern "system" fn handle(event: u32) -> i32 {
        INTERRUPTED.store(true, Ordering::Relaxed);
        matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT).into()
    }
    // SAFETY: the handler may run on any thread, at any time.
    match unsafe { SetConsoleCtrlHandler(Some(handle), 1) } {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(Arc::clone(&INTERRUPTED)),
    }
}

/// Keeps this process alive through Ctrl-C, which the console also sends to the command.
pub struct Supervisor(Arc<AtomicBool>);

impl Supervisor {
    pub fn new() -> Result<Self, Failure> {
        survive_terminal_signals().map(Self).map_err(cannot_supervise)
    }

    /// The exit that Ctrl-C asked for while no command was running.
    pub fn interruption(&mut self) -> Option<Exit> {
        self.0.load(Ordering::Relaxed).then_some(Exit::Code(STATUS_CONTROL_C_EXIT))
    }

    /// The same, also if a command was running.
    pub fn any_interruption(&mut self) -> Option<Exit> {
        self.interruption()
    }

    /// Starts the command and waits for its end. If this process is killed meanwhile, so is all that the command started.
    pub fn run(&mut self, command: &mut Command) -> Result<Exit, Failure> {
        end_descendants_with_us(true);
        let status = spawn(command).and_then(|mut child| child.wait().map_err(cannot_supervise));
        // The daemons of Gradle and MSBuild are meant to outlive the command.
        end_descendants_with_us(false);
        let exit = Exit::from(status?);
        // A build that was cut short has not passed, whatever its script answers.
        Ok(self.interruption().filter(|_| exit == Exit::SUCCESS).unwrap_or(exit))
    }
}

/// Puts this process into a job, which its children inherit, and sets whether the job ends when its only handle closes.
#[expect(unsafe_code, reason = "the standard library has no job objects")]
fn end_descendants_with_us(ends: bool) {
    static JOB: LazyLock<usize> = LazyLock::new(|| {
        // SAFETY: both calls accept null, and fail for it. The handle stays open until this process ends.
        unsafe {
            let job = CreateJobObjectW(ptr::null(), ptr::null());
            AssignProcessToJobObject(job, GetCurrentProcess());
            job as usize
        }
    });
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_BREAKAWAY_OK | if ends { JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE } else { 0 };
    let (job, size) = (*JOB as HANDLE, size_of_val(&limits) as u32);
    // SAFETY: the call reads a structure of this size.
    unsafe { SetInformationJobObject(job, JobObjectExtendedLimitInformation, (&raw const limits).cast(), size) };
}
