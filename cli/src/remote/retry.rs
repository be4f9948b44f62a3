//! Tries again, with growing and random pauses, for as long as the time limit allows.

use std::thread;
use std::time::{Duration, Instant};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// How long a server that cannot be reached at all is tried, unless a failed test is waiting to be pushed.
const WHILE_UNREACHABLE: Duration = Duration::from_secs(2);

/// The time that one pull or push has.
#[derive(Clone, Copy)]
pub struct Limit {
    deadline: Instant,
    /// Whether giving up would lose a test's failure.
    is_urgent: bool,
}

/// Why one try did not succeed. Each text is a phrase that holds no credential.
pub enum Trouble {
    /// Another try would end in the same way.
    Lasting(String),
    /// It may pass. The server may have asked for a pause.
    Passing(String, Option<Duration>),
    /// No connection was made, as on a laptop that is offline.
    Unreachable(String),
}

impl From<String> for Trouble {
    fn from(why: String) -> Self {
        Self::Lasting(why)
    }
}

impl Limit {
    pub fn new(timeout: Duration, is_urgent: bool) -> Self {
        Self { deadline: Instant::now() + timeout, is_urgent }
    }

    pub fn left(self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// A limit that leaves a tenth of the time for what comes after it.
    pub fn with_reserve(self) -> Self {
        Self { deadline: self.deadline - self.left() / 10, ..self }
    }

    /// Calls `once` until it succeeds, with the number of the tries before it.
    pub fn retry<T>(self, mut once: impl FnMut(u32) -> Result<T, Trouble>) -> Result<T, String> {
        let (start, mut tries) = (Instant::now(), 0);
        loop {
            let (why, asked) = match once(tries) {
                Ok(value) => return Ok(value),
                Err(Trouble::Lasting(why)) => return Err(why),
                Err(Trouble::Unreachable(why)) if !self.is_urgent && start.elapsed() > WHILE_UNREACHABLE => {
                    return Err(why);
                }
                Err(Trouble::Unreachable(why)) => (why, Duration::ZERO),
                Err(Trouble::Passing(why, asked)) => (why, asked.unwrap_or_default()),
            };
            // The last try needs some time too.
            let room = self.left().saturating_sub(FIRST_PAUSE);
            if room.is_zero() {
                return Err(format!("{why} (tried until the time was up; remote-timeout sets that limit)"));
            }
            if asked > room {
                let asked = asked.as_secs();
                return Err(format!("{why} (it asked for a pause of {asked}s, which remote-timeout does not allow)"));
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
            if read()?.as_deref() == Some(bytes) { Ok(()) } else { Err(Trouble::not_kept()) }
        })
    }
}

impl Trouble {
    pub fn not_kept() -> Self {
        Self::Passing("it does not give back what was written to it".to_owned(), None)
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
