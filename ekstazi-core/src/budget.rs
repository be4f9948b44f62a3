//! How much time a run may spend on tests, and how far into the order that reaches.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A share is given at least this long on the clock, since a runner's first test pays for its warm-up.
const LEAST_SHARE_MS: u64 = 1000;

const MILLION: u32 = 1_000_000;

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

/// One execution's part in the budget of its run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spending {
    /// What its tests add to a share.
    pub earned_ms: u64,
    /// What its tests take of the budget.
    pub spent_ms: u64,
}

/// What a budget allows one execution.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Allowance {
    /// How many units of the order are expected to fit.
    pub units: usize,
    /// How long after the first unit's start another may start.
    pub clock_ms: Option<u64>,
    pub spending: Spending,
}

impl Budget {
    /// `all` has the expected time of each unit of the execution, and `order` that of each selected one. The runner
    /// runs `lanes` units at once. `earlier` is what the run's other executions have taken.
    pub(crate) fn allow(
        self,
        all: &[Option<u64>],
        order: &[Option<u64>],
        lanes: usize,
        earlier: &[Spending],
    ) -> Allowance {
        let spent = sum(earlier.iter().map(|spending| spending.spent_ms));
        let known = all.iter().flatten().count() as u64;
        let (earned_ms, total, unknown_ms, lanes) = match self {
            // Where no time is known, the clock alone decides.
            Self::Time(ms) => (0, ms, 0, lanes),
            // A share has no other measure than the records. With none, it is a share of the units.
            Self::Share(share) => {
                let mean = sum(all.iter().flatten().map(|ms| (*ms).max(1))).checked_div(known).unwrap_or(1);
                let whole = sum(all.iter().map(|ms| ms.unwrap_or(mean).max(1)));
                let earned = (u128::from(whole) * u128::from(share)).div_ceil(MILLION.into()) as u64;
                (earned, sum(earlier.iter().map(|spending| spending.earned_ms).chain([earned])), mean, 1)
            }
        };
        let left = total.saturating_sub(spent);
        let mut free: BinaryHeap<Reverse<u64>> = vec![Reverse(0); lanes.clamp(1, order.len().max(1))].into();
        let (mut units, mut spent_ms) = (0, 0);
        for ms in order.iter().map(|ms| ms.map_or(unknown_ms, |ms| ms.max(1))) {
            let end = free.pop().map_or(0, |Reverse(start)| start).saturating_add(ms);
            // The run's first unit starts even if it is too long, or no number of runs would get past it.
            if (left == 0 || end > left) && (units > 0 || spent > 0) {
                break;
            }
            free.push(Reverse(end));
            (units, spent_ms) = (units + 1, spent_ms.max(end).max(1));
        }
        let clock_ms = match self {
            Self::Time(_) => Some(left),
            Self::Share(share) => (known > 0 && share < MILLION).then_some(left.max(LEAST_SHARE_MS)),
        };
        Allowance { units, clock_ms, spending: Spending { earned_ms, spent_ms } }
    }
}

fn sum(times: impl Iterator<Item = u64>) -> u64 {
    times.fold(0, u64::saturating_add)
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

    fn fitting(budget: &str, order: &[Option<u64>], lanes: usize, earlier: &[Spending]) -> usize {
        budget.parse::<Budget>().unwrap().allow(order, order, lanes, earlier).units
    }

    #[test]
    fn a_budget_is_a_time_or_a_share() {
        assert_eq!("90s".parse(), Ok(Budget::Time(90_000)));
        assert_eq!(" 1m 30s".parse(), Ok(Budget::Time(90_000)));
        assert_eq!("0.5 %".parse(), Ok(Budget::Share(5000)));
        for text in ["", "90", "0s", "0%", "101%", "-5%", "NaN%", "soon"] {
            assert!(text.parse::<Budget>().is_err(), "{text}");
        }
    }

    #[test]
    fn the_front_ends_at_the_first_unit_that_does_not_fit() {
        let order = [Some(400), Some(500), Some(900), Some(10)];
        assert_eq!(fitting("1s", &order, 1, &[]), 2);
        assert_eq!(fitting("1300ms", &order, 2, &[]), 4);
        assert_eq!(fitting("50%", &order, 2, &[]), 2);
        assert_eq!(fitting("100%", &order, 1, &[]), 4);
    }

    #[test]
    fn only_the_first_unit_of_a_run_may_be_too_long() {
        assert_eq!(fitting("1s", &[Some(5000), Some(1)], 1, &[]), 1);
        assert_eq!(fitting("1s", &[Some(5000)], 1, &[Spending { earned_ms: 0, spent_ms: 1 }]), 0);
    }

    #[test]
    fn with_no_record_a_time_is_left_to_the_clock_and_a_share_counts_units() {
        assert_eq!(fitting("1ms", &[None; 40], 1, &[]), 40);
        assert_eq!(fitting("1s", &[None; 40], 1, &[Spending { earned_ms: 0, spent_ms: 1000 }]), 0);
        assert_eq!(fitting("5%", &[None; 40], 1, &[]), 2);
    }

    #[test]
    fn what_an_earlier_execution_saved_of_its_share_goes_to_the_next() {
        let order = [Some(100); 10];
        assert_eq!(fitting("10%", &order, 1, &[]), 1);
        assert_eq!(fitting("10%", &order, 1, &[Spending { earned_ms: 500, spent_ms: 100 }]), 5);
    }
}
