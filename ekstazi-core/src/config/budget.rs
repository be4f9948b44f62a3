//! The value of `--budget`.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A limit on the time that a run's tests take. Building does not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Budget {
    /// This many milliseconds.
    Time(u64),
    /// This many millionths of what all tests take.
    Share(u32),
}

impl Budget {
    /// The share that means 100%.
    pub(crate) const WHOLE: u32 = 1_000_000;
}

impl FromStr for Budget {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let budget = match text.trim().strip_suffix('%') {
            Some(number) => {
                let percent = number.trim().parse::<f64>().ok().filter(|percent| *percent > 0.0 && *percent <= 100.0);
                percent.map(|percent| Self::Share(((percent * 10_000.0).round() as u32).max(1)))
            }
            None => {
                let ms = humantime::parse_duration(text.trim()).ok().and_then(|time| time.as_millis().try_into().ok());
                ms.filter(|ms| *ms > 0).map(Self::Time)
            }
        };
        budget.ok_or_else(|| "a budget is a time above zero such as 90s or 5m, or a share up to 100% such as 5%".into())
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Time(ms) => humantime::format_duration(Duration::from_millis(ms)).fmt(f),
            Self::Share(share) => write!(f, "{}%", f64::from(share) / 10_000.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_is_a_time_or_a_share() {
        assert_eq!("90s".parse(), Ok(Budget::Time(90_000)));
        assert_eq!(" 1m 30s".parse(), Ok(Budget::Time(90_000)));
        assert_eq!("0.5 %".parse(), Ok(Budget::Share(5000)));
        for text in ["", "90", "0s", "0%", "101%", "-5%", "NaN%", "soon"] {
            assert!(text.parse::<Budget>().is_err(), "{text}");
        }
    }
}
