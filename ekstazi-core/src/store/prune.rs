//! Limits the size of the records. Only passes are dropped to make room. A unit that loses its last pass stays known,
//! so it runs next time and selection by diff cannot skip it.

use std::fs;
use std::time::Duration;

use ekstazi_base::{Error, not_before};

use super::{Bundle, LOCK_FILE, RECORDS_FILE, Records, Store};

/// How long a unit that no longer runs is remembered, with any failure.
pub const MEMORY: Duration = Duration::from_secs(90 * 24 * 60 * 60);

/// The limits for a prune.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// The largest size, in bytes.
    pub size: u64,
    /// A pass before this time, in seconds since 1970, is forgotten.
    pub not_before: u64,
}

/// Eviction priority, lowest first: superseded records, then the oldest.
type Priority = (bool, u64, u64);

impl Bundle {
    /// Drops what is too old, and then the least useful passes until the rest fits.
    pub fn prune(&mut self, bounds: Bounds) -> Result<(), Error> {
        let least = self.lowest_kept_priority(bounds)?;
        *self = self.cut(least, bounds);
        Ok(())
    }

    fn lowest_kept_priority(&self, bounds: Bounds) -> Result<Priority, Error> {
        let histories = self.scopes.values().flat_map(|records| &records.units);
        let mut priorities: Vec<Priority> = histories
            .flat_map(|(unit, history)| history.records.iter().enumerate().map(|(at, it)| priority(unit, at, it.time)))
            .collect();
        priorities.sort_unstable();
        let fits =
            |least: &Priority| self.cut(*least, bounds).encode().map(|(_, bytes)| bytes.len() as u64 <= bounds.size);
        if fits(&Priority::default())? {
            return Ok(Priority::default());
        }
        let first = priorities.partition_point(|least| !fits(least).unwrap_or(false));
        Ok(priorities.get(first).copied().unwrap_or((true, u64::MAX, u64::MAX)))
    }

    fn cut(&self, least: Priority, bounds: Bounds) -> Self {
        let mut bundle = self.clone();
        bundle.scopes.retain(|_, records| {
            records.cut(least, bounds);
            !records.units.is_empty()
        });
        bundle
    }
}

impl Records {
    fn cut(&mut self, least: Priority, bounds: Bounds) {
        let known_since = bounds.not_before.min(not_before(MEMORY));
        self.units.retain(|unit, history| {
            let mut places = 0..;
            let mut is_kept = |time| priority(unit, places.next().unwrap_or(0), time) >= least;
            history.records.retain(|record| is_kept(record.time) && record.time >= bounds.not_before);
            history.time >= known_since
        });
        self.drop_unused();
    }
}

/// `place` is 0 for a unit's newest record. The hash of the unit only breaks ties between records of one run.
fn priority(unit: &str, place: usize, time: u64) -> Priority {
    (place == 0, time, ekstazi_base::Checksum::of(unit).short())
}

impl Store {
    /// Brings the store within the limits. If it is too large, all files but the records are removed, whatever their
    /// format.
    pub fn prune(&self, bounds: Bounds) -> Result<(), Error> {
        let is_too_large = self.size()? > bounds.size;
        let (bundle, errors) = self.bundle()?;
        if let Some(newer) = errors.into_iter().find(|error| !matches!(error, Error::Damaged { .. })) {
            return Err(newer);
        }
        // Each scope's file has an envelope of its own.
        let room = Bounds { size: bounds.size.saturating_sub(16 * bundle.scopes.len() as u64), ..bounds };
        let least = bundle.lowest_kept_priority(room)?;
        for scope in bundle.scopes.keys() {
            self.update(scope, |records| records.cut(least, bounds))?;
        }
        for folder in self.scope_folders()? {
            let records = super::read_records(&folder);
            if records.is_err() {
                self.forget_remotes();
            }
            let is_dead = records.map_or(true, |found| found.is_some_and(|(_, records)| records.units.is_empty()));
            for file in fs::read_dir(&folder).map_err(Error::file("list", &folder))?.flatten() {
                let name = file.file_name();
                if name != LOCK_FILE && name != ".gitignore" && (is_dead || (is_too_large && name != RECORDS_FILE)) {
                    fs::remove_file(file.path()).map_err(Error::file("remove", &file.path()))?;
                }
            }
        }
        Ok(())
    }
}
