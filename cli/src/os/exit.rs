//! Exit statuses, and the error type that carries one.

use std::process::{ExitCode, ExitStatus};

use ekstazi_base::Error;

/// How the program ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// With this status.
    Code(i32),
    /// By this signal, so that the caller sees the same as if it had started the build command itself.
    #[cfg(unix)]
    Signal(i32),
}

impl Exit {
    pub const SUCCESS: Self = Self::Code(0);
    /// The work could not be done, or `doctor` found a problem.
    pub const FAILURE: Self = Self::Code(1);
    /// An argument, a variable or a setting is wrong.
    pub const USAGE: Self = Self::Code(2);
    /// The command's program exists and cannot be started.
    pub const CANNOT_START: Self = Self::Code(126);
    /// The command's program does not exist.
    pub const NOT_FOUND: Self = Self::Code(127);

    /// The status as a shell would give it.
    pub fn code(self) -> i32 {
        match self {
            Self::Code(code) => code,
            #[cfg(unix)]
            Self::Signal(signal) => 128 + signal,
        }
    }

    /// Call this last: it may end the process without running any destructor.
    pub fn conclude(self) -> ExitCode {
        #[cfg(unix)]
        if let Self::Signal(signal) = self {
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
        // A status on Windows has 32 bits.
        u8::try_from(self.code()).map_or_else(|_| std::process::exit(self.code()), ExitCode::from)
    }
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        #[cfg(unix)]
        if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
            return Self::Signal(signal);
        }
        status.code().map_or(Self::FAILURE, Self::Code)
    }
}

/// An error that ends the program. Its message says what happened and what to do.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub exit: Exit,
    pub message: String,
}

impl Failure {
    pub fn new(message: impl ToString) -> Self {
        Self { exit: Exit::FAILURE, message: message.to_string() }
    }

    pub fn usage(message: impl ToString) -> Self {
        Self { exit: Exit::USAGE, message: message.to_string() }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Setting { .. } => Self::usage(error),
            Error::Damaged { .. } => Self::new(format!("{error}; the next run replaces it, or use `ekstazi clean`")),
            _ => Self::new(error),
        }
    }
}
