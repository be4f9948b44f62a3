//! Ctrl-C and process trees on Windows.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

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

/// Keeps this process alive through Ctrl-C, which the console also sends to the command.
pub struct Supervisor(Arc<AtomicBool>);

impl Supervisor {
    pub fn new() -> Result<Self, Failure> {
        let interrupted = Arc::default();
        signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::clone(&interrupted)).map_err(cannot_supervise)?;
        Ok(Self(interrupted))
    }

    /// The exit that Ctrl-C asked for while no command was running.
    pub fn interruption(&mut self) -> Option<Exit> {
        self.0.load(Ordering::Relaxed).then_some(Exit::FAILURE)
    }

    /// The same, also if a command was running.
    pub fn any_interruption(&mut self) -> Option<Exit> {
        self.interruption()
    }

    /// Starts the command and waits for its end.
    pub fn run(&mut self, command: &mut Command) -> Result<Exit, Failure> {
        spawn(command)?.wait().map(Exit::from).map_err(cannot_supervise)
    }
}
