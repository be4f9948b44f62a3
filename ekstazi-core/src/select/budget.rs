//! How much time a run may spend on tests, and how many of the ordered units fit into that time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::config::Budget;
use crate::model::Spending;

/// The shortest deadline for a percentage budget, since the first test also pays for the runner's warm-up.
const LEAST_SHARE_MS: u64 = 1000;

/// What a budget allows one execution.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Allowance {
    /// How many units of the order are expected to fit.
    pub units: usize,
    /// How long after the first unit's start another may start.
    pub clock_ms: Option<u64>,
    pub spending: Spending,
}

/// Works out one execution's part of the budget. `all` has the expected time of each unit, and `order` that of each
/// selected unit. The runner runs `workers` units at once. `earlier` is what the run's other executions have used.
pub(crate) fn allowance(
    budget: Budget,
    all: &[Option<u64>],
    order: &[Option<u64>],
    workers: usize,
    earlier: &[Spending],
) -> Allowance {
    let spent = sum(earlier.iter().map(|spending| spending.spent_ms));
    let known = all.iter().flatten().count() as u64;
    let (earned_ms, total, unknown_ms, workers) = match budget {
        // A unit without a recorded time counts as 0, so only the deadline can defer it.
        Budget::Time(ms) => (0, ms, 0, workers),
        // A percentage is taken of the recorded times. Without any, it is a percentage of the number of units.
        Budget::Share(share) => {
            let mean = sum(all.iter().flatten().map(|ms| (*ms).max(1))).checked_div(known).unwrap_or(1);
            let whole = sum(all.iter().map(|ms| ms.unwrap_or(mean).max(1)));
            let earned = (u128::from(whole) * u128::from(share)).div_ceil(Budget::WHOLE.into()) as u64;
            (earned, sum(earlier.iter().map(|spending| spending.earned_ms).chain([earned])), mean, 1)
        }
    };
    let left = total.saturating_sub(spent);
    let mut free: BinaryHeap<Reverse<u64>> = vec![Reverse(0); workers.clamp(1, order.len().max(1))].into();
    let (mut units, mut spent_ms) = (0, 0);
    for ms in order.iter().map(|ms| ms.map_or(unknown_ms, |ms| ms.max(1))) {
        let end = free.pop().map_or(0, |Reverse(start)| start).saturating_add(ms);
        // The run's first unit starts even if it is too long. Otherwise every run would stop at that unit.
        if (left == 0 || end > left) && (units > 0 || spent > 0) {
            break;
        }
        free.push(Reverse(end));
        (units, spent_ms) = (units + 1, spent_ms.max(end).max(1));
    }
    let clock_ms = match budget {
        Budget::Time(_) => Some(left),
        Budget::Share(share) => (known > 0 && share < Budget::WHOLE).then_some(left.max(LEAST_SHARE_MS)),
    };
    Allowance { units, clock_ms, spending: Spending { earned_ms, spent_ms } }
}

fn sum(times: impl Iterator<Item = u64>) -> u64 {
    times.fold(0, u64::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fitting(budget: &str, order: &[Option<u64>], workers: usize, earlier: &[Spending]) -> usize {
        allowance(budget.parse().unwrap(), order, order, workers, earlier).units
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
    fn without_records_a_time_relies_on_the_deadline_and_a_share_counts_units() {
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
