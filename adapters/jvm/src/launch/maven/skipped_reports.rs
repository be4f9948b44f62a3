//! Writes the cases of skipped tests where Surefire or Failsafe would have written them.

use std::collections::BTreeMap;
use std::{fs, io};

use ekstazi_adapter::junit;
use ekstazi_base::{Error, text};
use ekstazi_core::model::CaseReport;

use super::reports::{Reports, read};
use crate::record::Ending;

/// Each case goes into the file that had it at its last pass. A file that this execution wrote keeps its own cases.
pub fn write(reports: &Reports, cases: &[CaseReport]) -> Result<(), Error> {
    let mut files: BTreeMap<&str, Vec<&CaseReport>> = BTreeMap::new();
    cases.iter().for_each(|case| files.entry(&case.suite).or_default().push(case));
    for (stem, cases) in files {
        let path = reports.path_of(stem);
        let mut earlier = Ending::default();
        if !reports.is_fresh(&path) && read(&path, &mut earlier).is_ok() && !earlier.failed.is_empty() {
            // `stale_reports` has removed those that no longer hold. This test failed, and is only deferred.
            continue;
        }
        let write = || -> io::Result<()> {
            let report = match reports.is_fresh(&path) {
                true => junit::with_skipped(&text::read(&path)?, &cases, false)?,
                false => junit::document(|writer| junit::write_suite(writer, stem, &cases))?,
            };
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(&path, report)
        };
        write().map_err(Error::file("report the skipped tests in", &path))?;
    }
    Ok(())
}
