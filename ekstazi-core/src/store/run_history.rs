//! The run history: where a scope's code is, and how much time its last runs took and saved.

use std::path::{Path, PathBuf};

use ekstazi_base::Error;
use ekstazi_base::envelope::Format;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::model::{Mode, Outcome, Scope, ScopeReport};

const FORMAT: Format = Format::new(*b"EKZ\0runs", 1);
const FILE: &str = "diary.dat";
const MOST_RUNS: usize = 50;

/// A scope's run history. Only analyses and reports use it, so losing it does not affect selection.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct RunHistory {
    /// The folders, jars or assemblies of the project's own code, from the project root where they are inside it.
    pub code: Vec<PathBuf>,
    /// The last executions, the oldest first.
    pub runs: Vec<PastExecution>,
}

/// One execution.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct PastExecution {
    /// The id of the run, which all its executions share.
    pub run: u64,
    /// When it started, in milliseconds since 1970.
    pub started_ms: u64,
    /// The total time of the units that ran.
    pub spent_ms: u64,
    /// The total time of the skipped units, as of their last passes.
    pub saved_ms: u64,
}

impl Store {
    /// A scope's run history, which is empty if it cannot be read.
    pub fn run_history(&self, scope: &Scope) -> RunHistory {
        FORMAT.read(&self.scope_folder(scope).join(FILE)).ok().flatten().unwrap_or_default()
    }

    pub(crate) fn add_to_run_history(&self, report: &ScopeReport, run: u64, code: Vec<&Path>) -> Result<(), Error> {
        let path = self.create(&report.scope)?.join(FILE);
        let mut run_history: RunHistory = match FORMAT.read(&path) {
            Err(Error::Damaged { .. }) => RunHistory::default(),
            other => other?.unwrap_or_default(),
        };
        run_history.code = code.into_iter().filter(|path| path.to_str().is_some()).map(Path::to_owned).collect();
        let mut entry = PastExecution { run, started_ms: report.started_ms, ..PastExecution::default() };
        for unit in report.own_units().filter(|unit| !unit.is_deferred()) {
            let ms = if let Some(Outcome::Passed { ms }) = unit.outcome { ms } else { unit.expected_ms.unwrap_or(0) };
            let sum = if unit.selected { &mut entry.spent_ms } else { &mut entry.saved_ms };
            *sum = sum.saturating_add(ms);
        }
        if report.mode != Mode::DryRun {
            run_history.runs.push(entry);
        }
        run_history.runs.drain(..run_history.runs.len().saturating_sub(MOST_RUNS));
        FORMAT.write(&path, &run_history)
    }
}
