//! Retries with exponential backoff and jitter, until the time limit.

use std::thread;
use std::time::{Duration, Instant};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// How long a server that cannot be reached at all is tried, unless a failed test is waiting to be pushed.
const WHILE_UNREACHABLE: Duration = Duration::from_secs(2);

/// The time that one pull or push has.
#[derive(Clone, Copy)]
pub struct TimeLimit {
    deadline: Instant,
    /// Whether giving up would lose a test's failure.
    is_urgent: bool,
}

/// Why one try failed. Each text is a phrase that contains no credential.
pub enum RequestError {
    /// Another try would end in the same way.
    Permanent(String),
    /// Another try may succeed. The server may have asked for a pause.
    Transient(String, Option<Duration>),
    /// No connection was made, as on a laptop that is offline.
    Unreachable(String),
}

impl From<String> for RequestError {
    fn from(why: String) -> Self {
        Self::Permanent(why)
    }
}

impl TimeLimit {
    pub fn new(timeout: Duration, is_urgent: bool) -> Self {
        Self { deadline: Instant::now() + timeout, is_urgent }
    }

    pub fn left(self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// The same limit, shortened by a tenth of the remaining time, which is kept for a later step.
    pub fn with_reserve(self) -> Self {
        Self { deadline: self.deadline - self.left() / 10, ..self }
    }

    /// Calls `once` until it succeeds, with the number of the tries before it.
    pub fn retry<T>(self, mut once: impl FnMut(u32) -> Result<T, RequestError>) -> Result<T, String> {
        let (start, mut tries) = (Instant::now(), 0);
        loop {
            let (why, asked) = match once(tries) {
                Ok(value) => return Ok(value),
                Err(RequestError::Permanent(why)) => return Err(why),
                Err(RequestError::Unreachable(why)) if !self.is_urgent && start.elapsed() > WHILE_UNREACHABLE => {
                    return Err(why);
                }
                Err(RequestError::Unreachable(why)) => (why, Duration::ZERO),
                Err(RequestError::Transient(why, asked)) => (why, asked.unwrap_or_default()),
            };
            // Leave some time for the last try.
            let room = self.left().saturating_sub(FIRST_PAUSE);
            if room.is_zero() {
                return Err(format!("{why} (retried until the time limit; raise remote-timeout to wait longer)"));
            }
            if asked > room {
                let asked = asked.as_secs();
                return Err(format!("{why} (it asked for a pause of {asked}s, which exceeds remote-timeout)"));
            }
            thread::sleep((asked + pause(tries)).min(room));
            tries += 1;
        }
    }

    /// Writes until `read` gives the same bytes, since a server may accept what it does not keep.
    pub fn write_and_read_back(
        self,
        bytes: &[u8],
        write: impl Fn() -> Result<(), String>,
        read: impl Fn() -> Result<Option<Vec<u8>>, String>,
    ) -> Result<(), String> {
        self.retry(|_| {
            write()?;
            if read()?.as_deref() == Some(bytes) { Ok(()) } else { Err(RequestError::not_kept()) }
        })
    }
}

impl RequestError {
    pub fn not_kept() -> Self {
        Self::Transient("the server does not give back what was written to it".to_owned(), None)
    }
}

/// Half of each pause is random, so that jobs which were refused together do not come back together.
fn pause(tries: u32) -> Duration {
    (FIRST_PAUSE * (1 << tries.min(8))).min(LONGEST_PAUSE).mul_f64(0.5 + fastrand::f64() / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_differ_and_grow_up_to_a_bound() {
        fastrand::seed(1);
        assert_ne!(pause(3), pause(3));
        assert!(pause(0) <= FIRST_PAUSE && pause(3) >= 4 * FIRST_PAUSE && pause(u32::MAX) <= LONGEST_PAUSE);
    }
}
