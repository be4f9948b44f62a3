//! Reads the XML reports that an execution wrote, and ignores those that were there before it.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ekstazi_adapter::junit;
use ekstazi_adapter::xml::attribute;
use ekstazi_base::{stamp, text};
use ekstazi_core::model::CaseReport;
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use walkdir::WalkDir;

use crate::launch::request::Request;
use crate::record::{Case, Ending, ReportedCase};

/// What Surefire replaces in a path by the number of a fork.
pub const FORK_PLACEHOLDERS: [&str; 2] = ["${surefire.forkNumber}", "${surefire.threadNumber}"];

/// The reports as they stood before an execution.
pub struct Reports {
    folder: PathBuf,
    summary: Option<PathBuf>,
    before: BTreeMap<PathBuf, Stamp>,
}

type Stamp = Option<(SystemTime, u64)>;

impl Reports {
    /// Notes the files that exist before the tests start.
    pub fn before(request: &Request) -> Self {
        let folder = request.path("reportsDirectory").unwrap_or_default();
        let mut reports = Self { folder, summary: request.path("summaryFile"), before: BTreeMap::new() };
        reports.before = reports.stamps();
        reports
    }

    /// Adds what the new files say to an ending.
    pub fn read_into(&self, ending: &mut Ending) {
        for (path, _) in self.stamps().into_iter().filter(|(path, stamp)| self.before.get(path) != Some(stamp)) {
            if let Err(error) = read(&path, ending) {
                ending.unrecordable.get_or_insert(format!("cannot read {}: {error}", path.display()));
            }
            ending.reported.extend(cases_in(&path).unwrap_or_default());
        }
    }

    /// The report whose name has this between `TEST-` and `.xml`.
    pub fn path_of(&self, stem: &str) -> PathBuf {
        of_first_fork(&self.folder).join(format!("TEST-{}.xml", stem.replace(['/', '\\', '\0'], "_")))
    }

    /// Whether the execution wrote this file.
    pub fn is_fresh(&self, path: &Path) -> bool {
        path.exists() && self.before.get(path) != Some(&stamp(path))
    }

    fn stamps(&self) -> BTreeMap<PathBuf, Stamp> {
        let reports = files_in(&self.folder).into_iter().filter(|file| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with("TEST-") && name.ends_with(".xml")
        });
        let paths = reports.chain(self.summary.clone().filter(|path| path.exists()));
        paths.map(|path| (path.clone(), stamp(&path))).collect()
    }
}

/// The path as the first fork sees it.
pub fn of_first_fork(path: &Path) -> PathBuf {
    FORK_PLACEHOLDERS.iter().fold(path.to_string_lossy().into_owned(), |text, it| text.replace(it, "1")).into()
}

/// The cases in a report. Their suite is what the file's name has between `TEST-` and `.xml`.
fn cases_in(path: &Path) -> Option<Vec<ReportedCase>> {
    let stem = path.file_stem()?.to_str()?.strip_prefix("TEST-")?;
    let reported = |case: CaseReport| ReportedCase {
        runner: stem.to_owned(),
        method: case.name.clone(),
        report: CaseReport { suite: stem.to_owned(), ..case },
    };
    Some(junit::read_cases(&text::read(path).ok()?).ok()?.into_iter().map(reported).collect())
}

/// The files in a folder of reports, or in each fork's where its path has a placeholder.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let is_fixed = |folder: &Path| !FORK_PLACEHOLDERS.iter().any(|mark| folder.to_string_lossy().contains(mark));
    let (depth, top) = folder.ancestors().enumerate().find(|(_, folder)| is_fixed(folder)).unwrap_or((0, folder));
    let without_numbers = |path: &Path| {
        let text = FORK_PLACEHOLDERS.iter().fold(path.to_string_lossy().into_owned(), |text, it| text.replace(it, ""));
        text.replace(|letter: char| letter.is_ascii_digit(), "")
    };
    let files = WalkDir::new(top).follow_links(true).min_depth(depth + 1).max_depth(depth + 1).into_iter().flatten();
    let is_inside = |file: &PathBuf| depth == 0 || file.parent().map(without_numbers) == Some(without_numbers(folder));
    files.map(|file| file.into_path()).filter(is_inside).collect()
}

/// Reads a `TEST-*.xml` report or Failsafe's summary. One parser serves both, since they share no element name.
pub fn read(path: &Path, ending: &mut Ending) -> Result<(), Box<dyn Error>> {
    let mut reader = Reader::from_file(path)?;
    let (mut buffer, mut suite, mut class) = (Vec::new(), String::new(), String::new());
    let mut case = String::new();
    let (mut depth, mut has_root, mut in_failure_message) = (0_usize, false, false);
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer)?;
        match &event {
            Event::Start(element) | Event::Empty(element) => {
                let opens = matches!(event, Event::Start(_));
                depth += usize::from(opens);
                has_root = true;
                match element.local_name().as_ref() {
                    b"testsuite" => suite = attribute(element, "name")?,
                    b"testcase" => {
                        ending.cases = Some(ending.cases.unwrap_or(0) + 1);
                        case = attribute(element, "name")?;
                        class = Some(attribute(element, "classname")?)
                            .filter(|name| !name.is_empty())
                            .unwrap_or_else(|| suite.clone());
                    }
                    b"failure" | b"error" | b"rerunFailure" | b"rerunError" => {
                        _ = ending.failed.insert(Case::new(&class, &case))
                    }
                    b"flakyFailure" | b"flakyError" => _ = ending.retried.insert(Case::new(&class, &case)),
                    b"failsafe-summary" => {
                        ending.is_failure |= attribute(element, "result")? == "255";
                        if attribute(element, "timeout")? == "true" {
                            ending.is_failure = true;
                            ending.unrecordable.get_or_insert("a fork timed out".into());
                        }
                    }
                    b"failureMessage" => in_failure_message = opens,
                    _ => {}
                }
            }
            Event::Text(text) if in_failure_message && !text.trim_ascii().is_empty() => {
                ending.is_failure = true;
                ending.unrecordable.get_or_insert("a fork ended abnormally".into());
            }
            Event::End(_) => (depth, in_failure_message) = (depth.saturating_sub(1), false),
            Event::Eof if depth == 0 && has_root => return Ok(()),
            Event::Eof => return Err("it is incomplete".into()),
            _ => {}
        }
    }
}

/// Whether TestNG's own `testng-results.xml` has a failed method, or is malformed and so may have one.
pub fn has_testng_failure(path: &Path) -> bool {
    let Ok(mut reader) = Reader::from_file(path) else { return false };
    let is_failed = |element: &BytesStart| attribute(element, "status").is_ok_and(|status| status == "FAIL");
    loop {
        match reader.read_event_into(&mut Vec::new()) {
            Ok(Event::Start(element) | Event::Empty(element)) if is_failed(&element) => return true,
            Ok(Event::Eof) => return false,
            Err(_) => return true,
            Ok(_) => {}
        }
    }
}
