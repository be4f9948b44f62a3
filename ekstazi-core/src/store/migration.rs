//! The layout of records in formats 1 and 2, which have no facts.

use std::collections::BTreeMap;

use ekstazi_base::Checksum;
use serde::Deserialize;

use super::id_set::IdSet;
use super::records::{Dependency, History, NonPass, Record, Records};

/// A scope's dependencies, and each unit's history.
#[derive(Deserialize)]
pub(super) struct OldRecords(Vec<Dependency>, BTreeMap<String, OldHistory>);

/// A unit's records, its revocations, its last outcome if that was no pass, and the time of its last run.
#[derive(Deserialize)]
struct OldHistory(Vec<OldRecord>, Vec<(Checksum, u64)>, Option<NonPass>, u64);

/// A record's dependencies, duration, time and recorder.
#[derive(Deserialize)]
struct OldRecord(IdSet, u64, u64, u32);

impl From<OldRecords> for Records {
    fn from(OldRecords(dependencies, units): OldRecords) -> Self {
        let record = |OldRecord(dependencies, ms, time, recorder)| Record {
            dependencies,
            ms,
            time,
            recorder,
            facts: IdSet::default(),
        };
        let history = |OldHistory(records, revoked, non_pass, time)| History {
            records: records.into_iter().map(record).collect(),
            revoked,
            non_pass,
            time,
        };
        Self {
            dependencies,
            units: units.into_iter().map(|(unit, old)| (unit, history(old))).collect(),
            facts: Vec::new(),
        }
    }
}
