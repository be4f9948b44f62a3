//! What a scope keeps for analyses and reports: where its code is, and what its last runs saved.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Store;
use crate::internal::{Error, Mode, Outcome, Scope, ScopeReport};
use crate::sealed::Format;

const FORMAT: Format = Format { magic: *b"EKZ\0runs", version: 1 };
const FILE: &str = "diary.dat";
const MOST_RUNS: usize = 50;

/// Losing it costs only a part of a report.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Diary {
    /// The folders, jars or assemblies of the project's own code, from the project root where they are inside it.
    pub code: Vec<PathBuf>,
    /// The last executions, the oldest first.
    pub runs: Vec<Entry>,
}

/// One execution.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    /// It is the same for all executions of one run.
    pub run: u64,
    /// When it started, in milliseconds since 1970.
    pub started_ms: u64,
    /// How long the units took that ran.
    pub spent_ms: u64,
    /// How long those that were skipped took when they last passed.
    pub saved_ms: u64,
}

impl Store {
    /// A scope's diary, which is empty if it cannot be read.
    pub fn diary(&self, scope: &Scope) -> Diary {
        FORMAT.read(&self.scope_folder(scope).join(FILE)).ok().flatten().unwrap_or_default()
    }

    pub(crate) fn add_to_diary(&self, report: &ScopeReport, run: u64, code: Vec<&Path>) -> Result<(), Error> {
        let path = self.create(&report.scope)?.join(FILE);
        let mut diary: Diary = match FORMAT.read(&path) {
            Err(Error::Damaged { .. }) => Diary::default(),
            other => other?.unwrap_or_default(),
        };
        diary.code = code.into_iter().filter(|path| path.to_str().is_some()).map(Path::to_owned).collect();
        let mut entry = Entry { run, started_ms: report.started_ms, ..Entry::default() };
        for unit in report.own_units().filter(|unit| !unit.is_left()) {
            let ms = if let Some(Outcome::Passed { ms }) = unit.outcome { ms } else { unit.expected_ms.unwrap_or(0) };
            let sum = if unit.selected { &mut entry.spent_ms } else { &mut entry.saved_ms };
            *sum = sum.saturating_add(ms);
        }
        diary.runs.extend((report.mode != Mode::Plan).then_some(entry));
        diary.runs.drain(..diary.runs.len().saturating_sub(MOST_RUNS));
        FORMAT.write(&path, &diary)
    }
}
