//! The types and files whose changes cost most test time.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::ProjectData;
use super::sources::Part;
use super::table::Table;
use crate::git;
use crate::output::console::Console;
use crate::output::phrases::{counted, duration, share};

#[derive(Serialize)]
pub struct Hubs {
    /// How many commits were read.
    commits: usize,
    /// The time of all tests.
    test_ms: u64,
    hubs: Vec<Hub>,
}

#[derive(Serialize)]
struct Hub {
    #[serde(flatten)]
    part: Part,
    files: Vec<String>,
    tests: usize,
    test_ms: u64,
    changes: usize,
    /// `test_ms` times `changes`.
    cost_ms: u64,
}

pub fn find(data: &ProjectData, most_commits: usize, console: Console) -> Hubs {
    let commits = git::changed_files(&data.project.root, most_commits).unwrap_or_else(|failure| {
        console.warn(&format!("{failure}\nwithout the git history, types and files are ranked by test time alone"));
        Vec::new()
    });
    let mut commits_of: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (position, files) in commits.iter().enumerate() {
        for file in files {
            commits_of.entry(file).or_default().push(position);
        }
    }

    let (mut ids, mut loads, mut test_ms) = (BTreeMap::new(), Vec::new(), 0_u64);
    for (report, records) in &data.scopes {
        let mut id_of = |part| {
            let next = ids.len();
            *ids.entry(part).or_insert(next)
        };
        let parts: Vec<Option<usize>> = records.keys().map(|key| data.sources.part_of(key).map(&mut id_of)).collect();
        loads.resize(ids.len(), (0, 0_u64));
        let listed: std::collections::BTreeSet<&str> = report.units.iter().map(|unit| unit.name.as_str()).collect();
        for (_, ms, used) in records.last_passes().filter(|(unit, ..)| listed.contains(unit)) {
            let mut used: Vec<usize> = used.filter_map(|position| parts[position]).collect();
            used.sort_unstable();
            used.dedup();
            for id in used {
                let (tests, total_ms) = loads[id];
                loads[id] = (tests + 1, total_ms.saturating_add(ms));
            }
            test_ms = test_ms.saturating_add(ms);
        }
    }
    let hub = |(part, id): (Part, usize)| {
        let files: Vec<String> = data.sources.files_of(&part).into_iter().map(Into::into).collect();
        let mut changes: Vec<usize> =
            files.iter().filter_map(|file| commits_of.get(&**file)).flatten().copied().collect();
        changes.sort_unstable();
        changes.dedup();
        let ((tests, test_ms), changes) = (loads[id], changes.len());
        Hub { part, files, tests, test_ms, changes, cost_ms: test_ms.saturating_mul(changes as u64) }
    };
    let mut hubs: Vec<Hub> = ids.into_iter().map(hub).filter(|hub| hub.tests > 0).collect();
    hubs.sort_by_key(|hub| Reverse((hub.cost_ms, hub.test_ms, hub.tests)));
    Hubs { commits: commits.len(), test_ms, hubs }
}

impl Hubs {
    pub fn tables(&self) -> Vec<Table> {
        let row = |hub: &Hub| {
            let (time, part) = (duration(hub.test_ms), share(hub.test_ms, self.test_ms));
            vec![
                hub.part.name.clone(),
                hub.tests.to_string(),
                time,
                part,
                hub.changes.to_string(),
                duration(hub.cost_ms),
            ]
        };
        vec![Table {
            caption: format!(
                "Cost is the time of the tests that use a type or file, multiplied by its changes in the last {}",
                counted(self.commits, "commit")
            ),
            columns: &["Type or file", "#Tests", "#Time", "#Share", "#Changes", "#Cost"],
            rows: self.hubs.iter().map(row).collect(),
        }]
    }
}
