//! A shell has its background jobs ignore some signals, and a test passes that on to what it starts.

use std::os::unix::process::CommandExt;
use std::process::Command;

use libc::{SIG_DFL, SIG_IGN, SIGHUP, SIGINT, SIGQUIT, SIGTERM, c_int};

/// Has a command start with the default action for each signal that ends a build, other than `ignored`.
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
