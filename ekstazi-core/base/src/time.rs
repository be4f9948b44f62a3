//! Times as the store holds them, in seconds since 1970.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The current time.
pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs())
}

/// The earliest time at which a thing can have been made if it is younger than `age`.
pub fn not_before(age: Duration) -> u64 {
    (now() + 1).saturating_sub(age.as_secs())
}
