//! Parses the text of Surefire's errors.
//!
//! Failed tests, a time-out and a crashed fork can all arrive as the same type of exception, or only as a log line, so
//! the text is all that tells them apart. Unknown text in an exception is [`Failure::Other`], and nothing is recorded.

const TIMEOUT: &str = "There was a timeout";

/// Surefire ends its message on failed tests with this hint, and appends any other problem after it.
const DUMP_HINT: &str = "dump files (if any exist)";

/// Why Surefire failed an execution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// Tests failed, and nothing else went wrong.
    Tests,
    /// A forked JVM ran out of time.
    Timeout,
    /// Anything else, such as a crash.
    Other,
}

impl Failure {
    /// Reads the text of the mojo's exception.
    pub fn of_thrown(text: &str) -> Self {
        let lines_from_hint = text.trim_end().lines().skip_while(|line| !line.contains(DUMP_HINT)).count();
        match lines_from_hint {
            _ if text.contains(TIMEOUT) => Self::Timeout,
            1 => Self::Tests,
            _ => Self::Other,
        }
    }

    /// Reads the mojo's last logged error, which may also be just a line that a test wrote to standard error.
    pub fn of_logged(text: &str) -> Option<Self> {
        (text.contains(DUMP_HINT) || text.contains(TIMEOUT)).then(|| Self::of_thrown(text))
    }
}
