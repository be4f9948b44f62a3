//! The JUnit XML report for CI dashboards, which `docs/guide/reports.md` describes.

use std::io;

use ekstazi_adapter::junit::{document, write_case, write_group};
use ekstazi_adapter::xml::{self, Writer};
use ekstazi_base::moment;
use ekstazi_core::model::{CaseReport, CaseStatus, Outcome, ScopeReport, UnitReport, unit_name};
use quick_xml::Reader;
use quick_xml::events::{BytesStart, BytesText, Event};

use super::phrases::deferred_by;

/// A case, and what its output says of why it ran.
type Entry = (CaseReport, String);

/// The document, with a suite for each scope.
pub fn render(reports: &[ScopeReport]) -> io::Result<Vec<u8>> {
    let all = Vec::from_iter(reports.iter().flat_map(entries));
    let suites = |writer: &mut Writer| reports.iter().try_for_each(|report| suite(writer, report));
    document(|writer| write_group(writer, ("testsuites", "ekstazi"), &[], all.iter().map(|(case, _)| case), suites))
}

/// The document of a build that several processes write, with the suites of its `earlier` form.
pub fn render_after(earlier: Option<&str>, reports: &[ScopeReport], build: &str) -> io::Result<Vec<u8>> {
    let earlier = earlier.and_then(|it| it.get(it.find("\n  <testsuite ")?..it.rfind("\n</testsuites>")?));
    document(|writer| {
        let root = xml::element(writer, "testsuites", &[("name", "ekstazi"), ("id", build)]);
        let content = |writer: &mut Writer| {
            earlier.iter().try_for_each(|it| writer.write_event(Event::Text(BytesText::from_escaped(*it))))?;
            reports.iter().try_for_each(|report| suite(writer, report))
        };
        root.write_inner_content(content).map(drop)?;
        Ok(())
    })
}

/// The build that [`render_after`] wrote a document for.
pub fn build_of(document: &str) -> Option<String> {
    xml::attribute(&elements(document).next()?, "id").ok()
}

pub fn has_suite(document: &str, report: &ScopeReport) -> bool {
    let (name, mut suites) =
        (xml::text(&report.scope.to_string()), elements(document).filter(|it| it.name().0 == b"testsuite"));
    suites.any(|suite| xml::attribute(&suite, "name").is_ok_and(|it| it == name))
}

fn elements(document: &str) -> impl Iterator<Item = BytesStart<'_>> {
    let mut reader = Reader::from_str(document);
    let events = std::iter::from_fn(move || reader.read_event().ok().filter(|it| *it != Event::Eof));
    events.filter_map(|event| if let Event::Start(tag) = event { Some(tag) } else { None })
}

fn suite(writer: &mut Writer, report: &ScopeReport) -> io::Result<()> {
    let (entries, time) = (entries(report), moment(report.time).replace('Z', ""));
    let content = |writer: &mut Writer| entries.iter().try_for_each(|(case, output)| write_case(writer, case, output));
    let cases = entries.iter().map(|(case, _)| case);
    write_group(writer, ("testsuite", &report.scope.to_string()), &[("timestamp", &time)], cases, content)
}

fn entries(report: &ScopeReport) -> Vec<Entry> {
    let mut units: Vec<&UnitReport> = report.own_units().filter(|unit| !unit.empty).collect();
    units.sort_by_key(|unit| unit.rank);
    let of_unit = |unit: &UnitReport| {
        let output =
            if unit.selected && !unit.is_deferred() { format!("selected: {}", unit.reason) } else { String::new() };
        cases(report, unit).into_iter().map(move |case| (case, output.clone()))
    };
    units.into_iter().flat_map(of_unit).collect()
}

/// A unit stands for itself where its cases are not known, or do not show what went wrong.
fn cases(report: &ScopeReport, unit: &UnitReport) -> Vec<CaseReport> {
    let (class, name) = unit_name::split(&unit.name).unwrap_or((&report.scope.module, &unit.name));
    let ms = if let Some(Outcome::Passed { ms }) = unit.outcome { ms } else { 0 };
    let (own, mut cases) = (CaseReport { ms, ..CaseReport::new(class, name, status(unit)) }, unit.cases.clone());
    let is_failure = |case: &CaseReport| matches!(case.status, CaseStatus::Failed { .. });
    if unit.outcome == Some(Outcome::Retried) {
        cases.retain(|case| !is_failure(case));
    }
    let is_unexplained = matches!(own.status, CaseStatus::Unfinished { .. }) || is_failure(&own);
    if cases.is_empty() || (is_unexplained && !cases.iter().any(is_failure)) {
        cases.push(own);
    }
    cases
}

fn status(unit: &UnitReport) -> CaseStatus {
    let skipped = |why| CaseStatus::Skipped { why };
    match &unit.outcome {
        Some(Outcome::Passed { .. } | Outcome::Retried) => CaseStatus::Passed,
        Some(Outcome::Failed) => CaseStatus::Failed {
            message: "the test failed; see the build's output for details".into(),
            details: String::new(),
        },
        Some(Outcome::Deferred { by }) => {
            skipped(format!("deferred {}, and will be selected again: {}", deferred_by(*by), unit.reason))
        }
        Some(Outcome::Unrecorded { why }) => skipped(format!("selected, but not recorded as a pass: {why}")),
        _ if unit.selected => {
            CaseStatus::Unfinished { why: "selected, but the build ended before the test had a result".into() }
        }
        _ => skipped(unit.why_skipped()),
    }
}
