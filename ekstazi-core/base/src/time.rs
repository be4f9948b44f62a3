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

/// A time as RFC 3339 writes it, in UTC.
pub fn moment(seconds: u64) -> String {
    const END_OF_9999: u64 = 253_402_300_799;
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(seconds.min(END_OF_9999))).to_string()
}
