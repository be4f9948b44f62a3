//! The decisions of one run, and the outcomes that the caller gives back.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{fmt, mem};

use ekstazi_base::TemporaryFolder;

use super::suite::Kinds;
use super::{Decision, Dependency, Error};
use crate::inputs::TestEnvironment;
use crate::model::{Key, UnitReport};
use crate::run::{Execution, Run, Suspended, TestResults};
use crate::store::NonPass;

/// The result of running a test.
#[derive(Clone, Debug)]
pub struct Outcome(Result<(Duration, Vec<Dependency>), NonPass>);

impl Outcome {
    /// It passed in full and at the first try, took this long, and used these things.
    ///
    /// Name all that it used, its own source too. A change to anything else does not make it run again.
    pub fn passed(duration: Duration, used: impl IntoIterator<Item = Dependency>) -> Self {
        Self(Ok((duration, used.into_iter().collect())))
    }

    /// It failed. It runs until it passes, and the records that would have skipped it are revoked.
    pub fn failed() -> Self {
        Self(Err(NonPass::Failed))
    }

    /// It did not fail, but must not be recorded, as when only a part of it ran. It runs again next time.
    pub fn inconclusive(why: impl Into<String>) -> Self {
        Self(Err(NonPass::Unrecorded(why.into())))
    }
}

/// The state that is kept from `select` until `save`.
type Pending<'a> = (TemporaryFolder, Run, Suspended, Kinds<'a>);

/// The decisions of one run. Threads may share it to record their outcomes.
///
/// Dropping a selection saves it too, so that no failure is lost, but only [`Selection::save`] reports errors.
pub struct Selection<'a> {
    decisions: Vec<Decision>,
    warnings: Vec<String>,
    outcomes: Mutex<Vec<(String, Outcome)>>,
    pending: Option<Pending<'a>>,
}

impl<'a> Selection<'a> {
    pub(super) fn new(units: Vec<UnitReport>, warnings: Vec<String>, pending: Pending<'a>) -> Self {
        let decisions = units.into_iter().map(Decision).collect();
        Self { decisions, warnings, outcomes: Mutex::default(), pending: Some(pending) }
    }

    /// One decision for each test. Run them in this order, which puts the likeliest failures first. With `order = false`
    /// in `ekstazi.toml` it is the order in which they were given.
    pub fn decisions(&self) -> &[Decision] {
        &self.decisions
    }

    /// Problems during selection that made more tests run, in words for people.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Adds an outcome. A test with several outcomes passes only if all are passes, and then depends on all that they
    /// name.
    ///
    /// A selected test without an outcome runs again next time. For a test that was not selected, only a failure
    /// counts.
    pub fn record(&self, test: &str, outcome: Outcome) {
        self.outcomes.lock().unwrap_or_else(PoisonError::into_inner).push((test.to_owned(), outcome));
    }

    /// Writes the outcomes to the store.
    ///
    /// # Errors
    ///
    /// If the store cannot be written, or an outcome names a test that was not given to `select`. The other outcomes
    /// are saved in that case.
    pub fn save(mut self) -> Result<Summary, Error> {
        self.finish().map_err(Error)
    }

    fn finish(&mut self) -> Result<Summary, ekstazi_base::Error> {
        let Some((_folder, run, suspended, kinds)) = self.pending.take() else { return Ok(Summary::default()) };
        let execution = Execution::resume(&run, suspended, &TestEnvironment::default());
        let mut results = TestResults::default();
        let mut known: BTreeMap<&str, bool> = self.decisions.iter().map(|it| (it.test(), true)).collect();
        let outcomes = mem::take(self.outcomes.get_mut().unwrap_or_else(PoisonError::into_inner));
        for (test, Outcome(result)) in &outcomes {
            known.entry(test).or_insert(false);
            let keys = |used: &[Dependency]| -> Result<Vec<Vec<Key>>, String> {
                used.iter().map(|dependency| dependency.keys(&run.project.root, execution.inputs())).collect()
            };
            match result.as_ref().map(|(duration, used)| (duration, keys(used))) {
                Ok((duration, Ok(keys))) => {
                    let ids = keys.into_iter().flatten().map(|key| results.id(key)).collect();
                    results.pass(test, duration.as_millis().try_into().unwrap_or(u64::MAX), ids);
                }
                Ok((_, Err(why))) => results.add_outcome(test, NonPass::Unrecorded(why)),
                Err(non_pass) => results.add_outcome(test, non_pass.clone()),
            }
        }
        let report =
            execution.try_finish(results, "no outcome was recorded", &|key: &Key| kinds.checksum_if_unchanged(key))?;
        if let Some((test, _)) = known.into_iter().find(|(_, is_known)| !is_known) {
            let detail = "it has an outcome, but was not given to `select`".to_owned();
            return Err(ekstazi_base::Error::Setting { place: format!("test `{test}`"), detail });
        }
        let unrecorded = report.units.into_iter().filter_map(|unit| match unit.outcome? {
            crate::model::Outcome::Unrecorded { why } => Some((unit.name, why)),
            _ => None,
        });
        Ok(Summary { unrecorded: unrecorded.collect() })
    }
}

impl Drop for Selection<'_> {
    fn drop(&mut self) {
        if self.outcomes.get_mut().is_ok_and(|outcomes| !outcomes.is_empty()) {
            _ = self.finish();
        }
    }
}

impl fmt::Debug for Selection<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Selection").field("decisions", &self.decisions).finish_non_exhaustive()
    }
}

/// The result of [`Selection::save`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The selected tests that did not fail and yet got no record, each with the reason. They run again next time.
    pub unrecorded: Vec<(String, String)>,
}
