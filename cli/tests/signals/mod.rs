//! Resets signals for child processes. A shell makes background jobs ignore some signals, and children would inherit
//! that.

use std::os::unix::process::CommandExt;
use std::process::Command;

use libc::{SIG_DFL, SIG_IGN, SIGHUP, SIGINT, SIGQUIT, SIGTERM, c_int};

/// Makes a command start with the default action for each signal that ends a build, except `ignored`.
#[expect(unsafe_code, reason = "the standard library cannot reset a signal")]
pub fn reset(command: &mut Command, ignored: Option<c_int>) -> &mut Command {
    // SAFETY: `signal` may be called between `fork` and `exec`.
    unsafe {
        command.pre_exec(move || {
            for signal in [SIGINT, SIGQUIT, SIGTERM, SIGHUP] {
                libc::signal(signal, if ignored == Some(signal) { SIG_IGN } else { SIG_DFL });
            }
            Ok(())
        })
    }
}
