//! Splits the tests among machines. The split depends on no store, since the machines' stores may differ.

use std::collections::BTreeMap;

use ekstazi_base::Hasher;

use crate::config::Shard;
use crate::model::{Scope, ScopeReport, unit_name};

/// How many pairs the search for a better split may look at.
const EFFORT: usize = 20_000_000;

/// Assigns the tests that the shard plan selects to shards, balanced by expected time. All other tests stay assigned by
/// a hash of their names.
pub fn follow_plan(shard: &mut Shard, plan: &[ScopeReport]) {
    let selected = || plan.iter().flat_map(|report| report.selected().into_iter().map(|it| (&report.scope, it)));
    let mut known: Vec<u64> = selected().filter_map(|(_, unit)| unit.expected_ms).collect();
    known.sort_unstable();
    let usual = known.get(known.len() / 2).copied().unwrap_or(1);
    let mut groups: BTreeMap<u64, u64> = BTreeMap::new();
    for (scope, unit) in selected() {
        // The limit is a year, and keeps the sums from overflowing.
        *groups.entry(group(scope, &unit.name)).or_default() += unit.expected_ms.unwrap_or(usual).clamp(1, 1 << 35);
    }
    let shards = balance(groups.into_iter().map(|(group, ms)| (ms, group)).collect(), shard.count);
    let groups = shards.into_iter().zip(1..).flat_map(|(all, number)| all.into_iter().map(move |it| (it.1, number)));
    shard.planned = groups.collect();
}

/// The number of the shard that a unit belongs to.
pub fn owner(shard: &Shard, scope: &Scope, unit: &str) -> usize {
    let group = group(scope, unit);
    shard.planned.get(&group).copied().unwrap_or(1 + (group % shard.count as u64) as usize)
}

/// The id of a unit's group, which runs on one shard. Methods and nested classes stay with their class, which sets them
/// up. The id leaves out the scope's execution and platform, which may differ between machines.
fn group(scope: &Scope, unit: &str) -> u64 {
    let outermost = unit_name::outermost(unit_name::class_of(unit));
    Hasher::new("shard").part(&scope.ecosystem).part(&scope.module).part(outermost).finish().short()
}

/// Assigns the groups, longest first, each to the shard with the least load. Then moves or swaps groups of the longest
/// shard while that shortens it. A group is a pair of its time and its id.
fn balance(mut groups: Vec<(u64, u64)>, count: usize) -> Vec<Vec<(u64, u64)>> {
    groups.sort_unstable();
    let (mut shards, mut loads) = (vec![Vec::new(); count], vec![0; count]);
    for group in groups.into_iter().rev() {
        let shortest = (0..count).min_by_key(|&shard| loads[shard]).unwrap_or(0);
        loads[shortest] += group.0;
        shards[shortest].push(group);
    }
    let mut effort = 0..EFFORT;
    loop {
        let longest = (0..count).max_by_key(|&shard| loads[shard]).unwrap_or(0);
        let offers = (0..count).flat_map(|other| (0..=shards[other].len()).map(move |taken| (other, taken)));
        let trades = offers.flat_map(|offer| (0..shards[longest].len()).map(move |given| (given, offer)));
        let trades = trades.zip(&mut effort).filter_map(|((given, (other, taken)), _)| {
            let gain = shards[longest][given].0.checked_sub(shards[other].get(taken).map_or(0, |group| group.0))?;
            let longer = (loads[longest] - gain).max(loads[other] + gain);
            (longer < loads[longest]).then_some((longer, gain, given, other, taken))
        });
        let Some((_, gain, given, other, taken)) = trades.min() else { return shards };
        let given = shards[longest].swap_remove(given);
        let taken = (taken < shards[other].len()).then(|| shards[other].swap_remove(taken));
        shards[longest].extend(taken);
        shards[other].push(given);
        (loads[longest], loads[other]) = (loads[longest] - gain, loads[other] + gain);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trading_mends_the_worst_case_of_the_greedy_split() {
        let shards = balance([3, 3, 2, 2, 2].into_iter().zip(0..).collect(), 2);
        assert!(shards.iter().all(|groups| groups.iter().map(|group| group.0).sum::<u64>() == 6), "{shards:?}");
    }

    #[test]
    fn the_split_by_name_never_changes() {
        let (shard, scope): (Shard, _) = ("1/1000".parse().unwrap(), Scope::new("jvm", "shop", "test"));
        let owners = ["a.Tax", "a.Tax#on", "a.Tax$Rates", "a.Tax+Rates#on"].map(|unit| owner(&shard, &scope, unit));
        assert_eq!(owners, [997; 4]);
        assert!(["0/2", "3/2", "1", "1/0", "1/10001", "a/b"].iter().all(|text| text.parse::<Shard>().is_err()));
    }
}
