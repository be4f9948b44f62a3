//! Bounds the size of records. Only passes are given up, so a unit that loses its last one runs: it is still known, and
//! no diff decides on it.

use std::fs;
use std::time::Duration;

use ekstazi_base::{Error, not_before};

use super::{Bundle, LOCK_FILE, RECORDS_FILE, Records, Store};

/// How long a unit that no longer runs is known, with its failure.
pub const MEMORY: Duration = Duration::from_secs(90 * 24 * 60 * 60);

/// What may stay.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// The most bytes.
    pub size: u64,
    /// A pass before this time, in seconds since 1970, is forgotten.
    pub not_before: u64,
}

/// A record's turn to go: each unit's older records before any unit's newest, and then by age.
type Worth = (bool, u64, u64);

impl Bundle {
    /// Drops what is too old, and then the least useful passes until the rest fits.
    pub fn prune(&mut self, bounds: Bounds) -> Result<(), Error> {
        let least = self.least_worth(bounds)?;
        *self = self.cut(least, bounds);
        Ok(())
    }

    fn least_worth(&self, bounds: Bounds) -> Result<Worth, Error> {
        let histories = self.scopes.values().flat_map(|records| &records.units);
        let mut worths: Vec<Worth> = histories
            .flat_map(|(unit, history)| history.records.iter().enumerate().map(|(at, it)| worth(unit, at, it.time)))
            .collect();
        worths.sort_unstable();
        let fits =
            |least: &Worth| self.cut(*least, bounds).encode().map(|(_, bytes)| bytes.len() as u64 <= bounds.size);
        if fits(&Worth::default())? {
            return Ok(Worth::default());
        }
        let first = worths.partition_point(|least| !fits(least).unwrap_or(false));
        Ok(worths.get(first).copied().unwrap_or((true, u64::MAX, u64::MAX)))
    }

    fn cut(&self, least: Worth, bounds: Bounds) -> Self {
        let mut bundle = self.clone();
        bundle.scopes.retain(|_, records| {
            records.cut(least, bounds);
            !records.units.is_empty()
        });
        bundle
    }
}

impl Records {
    fn cut(&mut self, least: Worth, bounds: Bounds) {
        let known_since = bounds.not_before.min(not_before(MEMORY));
        self.units.retain(|unit, history| {
            let mut places = 0..;
            let mut is_worth_it = |time| worth(unit, places.next().unwrap_or(0), time) >= least;
            history.records.retain(|record| is_worth_it(record.time) && record.time >= bounds.not_before);
            history.time >= known_since
        });
        self.drop_unheld();
    }
}

/// The last part only tells apart the units of one run.
fn worth(unit: &str, place: usize, time: u64) -> Worth {
    (place == 0, time, ekstazi_base::Checksum::of(unit).short())
}

impl Store {
    /// Brings the store within bounds. If it is too large, all that only spares work goes first, in any format.
    pub fn prune(&self, bounds: Bounds) -> Result<(), Error> {
        let is_too_large = self.size()? > bounds.size;
        let (bundle, errors) = self.bundle()?;
        if let Some(newer) = errors.into_iter().find(|error| !matches!(error, Error::Damaged { .. })) {
            return Err(newer);
        }
        // Each scope's file has an envelope of its own.
        let room = Bounds { size: bounds.size.saturating_sub(16 * bundle.scopes.len() as u64), ..bounds };
        let least = bundle.least_worth(room)?;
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
