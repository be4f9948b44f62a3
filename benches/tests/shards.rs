//! How evenly a shard plan splits the synthetic project.

use ekstazi_benches::Synthetic;
use ekstazi_core::config::Shard;
use ekstazi_core::model::ScopeReport;
use ekstazi_core::select::shards;
use serde_json::json;

#[test]
fn the_longest_shard_is_within_a_tenth_of_the_best_possible() {
    for (tests, count, seed) in [(200, 4, 1), (200, 32, 2), (12, 4, 3), (2000, 4, 4)] {
        let units = Synthetic { classes: 50, methods: 1, tests, dependencies: 1, seed }.passes().units;
        let listed = units.iter().map(|(name, ms, _)| {
            json!({
                "name": name, "selected": true, "reason": {"kind": "new"}, "unaffected": false,
                "expected_ms": ms, "rank": 0,
            })
        });
        let report: ScopeReport = serde_json::from_value(json!({
            "scope": {"ecosystem": "jvm", "module": "app", "execution": "test", "platform": ""},
            "noun": "", "mode": "plan", "time": 0, "choosing_ms": 0, "notes": [], "changing": [],
            "started_ms": 0, "tested": [], "untested": [], "units": Vec::from_iter(listed),
        }))
        .unwrap();
        let (mut shard, mut loads): (Shard, _) = (format!("1/{count}").parse().unwrap(), vec![0; count]);
        shards::follow_plan(&mut shard, std::slice::from_ref(&report));
        units.iter().for_each(|(name, ms, _)| loads[shards::owner(&shard, &report.scope, name) - 1] += ms);
        // No split beats the mean.
        let ratio = (loads.iter().max().unwrap() * count as u64) as f64 / loads.iter().sum::<u64>() as f64;
        println!("{tests} tests in {count} shards: {ratio:.4}");
        assert!(ratio <= 1.1);
    }
}
