//! The JUnit XML report for CI dashboards, which `docs/guide/order.md` describes.

use std::io;

use ekstazi_core::model::{Outcome, ScopeReport, UnitReport, unit_name};
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::console::printable;
use super::phrases::{deferred_by, moment};

/// The document, with a suite for each scope and a case for each unit.
pub fn render(reports: &[ScopeReport]) -> io::Result<Vec<u8>> {
    let mut writer = Writer::new_with_indent(Vec::new(), b' ', 2);
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let all: Vec<&UnitReport> = reports.iter().flat_map(ScopeReport::own_units).collect();
    element(&mut writer, "testsuites", totals("ekstazi", &all))
        .write_inner_content(|writer| reports.iter().try_for_each(|report| suite(writer, report)))?;
    Ok([writer.into_inner(), b"\n".into()].concat())
}

type Xml = Writer<Vec<u8>>;
type Attributes = Vec<(&'static str, String)>;

fn suite(writer: &mut Xml, report: &ScopeReport) -> io::Result<()> {
    let mut units: Vec<&UnitReport> = report.own_units().collect();
    units.sort_by_key(|unit| unit.rank);
    let mut attributes = totals(&report.scope.to_string(), &units);
    attributes.push(("timestamp", moment(report.time).replace('Z', "")));
    element(writer, "testsuite", attributes)
        .write_inner_content(|writer| units.iter().try_for_each(|unit| case(writer, report, unit)))?;
    Ok(())
}

fn case(writer: &mut Xml, report: &ScopeReport, unit: &UnitReport) -> io::Result<()> {
    let (class, name) = unit_name::split(&unit.name).unwrap_or((&report.scope.module, &unit.name));
    let attributes = vec![("classname", class.to_owned()), ("name", name.to_owned()), ("time", seconds(ms(unit)))];
    element(writer, "testcase", attributes).write_inner_content(|writer| {
        if let Some((tag, message)) = mark(unit) {
            element(writer, tag, vec![("message", message)]).write_empty()?;
        }
        if unit.selected && !unit.is_deferred() {
            let why = text(&format!("selected: {}", unit.reason));
            writer.create_element("system-out").write_text_content(BytesText::new(&why))?;
        }
        Ok(())
    })?;
    Ok(())
}

/// The element and the message for a unit that is not known to have passed.
fn mark(unit: &UnitReport) -> Option<(&'static str, String)> {
    Some(match &unit.outcome {
        Some(Outcome::Passed { .. } | Outcome::Retried) => return None,
        Some(Outcome::Failed) => ("failure", "the test failed; see the build's output for details".to_owned()),
        Some(Outcome::Deferred { by }) => {
            ("skipped", format!("deferred {}, and will be selected again: {}", deferred_by(*by), unit.reason))
        }
        Some(Outcome::Unrecorded { why }) => ("skipped", format!("selected, but not recorded as a pass: {why}")),
        _ if unit.selected => ("error", "selected, but the build ended before the test had a result".to_owned()),
        _ => ("skipped", unit.reason.to_string()),
    })
}

fn totals(name: &str, units: &[&UnitReport]) -> Attributes {
    let tags: Vec<&str> = units.iter().filter_map(|unit| Some(mark(unit)?.0)).collect();
    let count = |wanted: &str| tags.iter().filter(|tag| **tag == wanted).count().to_string();
    vec![
        ("name", name.to_owned()),
        ("tests", units.len().to_string()),
        ("failures", count("failure")),
        ("errors", count("error")),
        ("skipped", count("skipped")),
        ("time", seconds(units.iter().map(|unit| ms(unit)).fold(0, u64::saturating_add))),
    ]
}

fn element<'w>(writer: &'w mut Xml, name: &'w str, attributes: Attributes) -> quick_xml::ElementWriter<'w, Vec<u8>> {
    let start = writer.create_element(name);
    attributes.iter().fold(start, |element, (key, value)| element.with_attribute((*key, text(value).as_str())))
}

/// Escapes control characters and replaces U+FFFE and U+FFFF, none of which XML can represent.
fn text(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn ms(unit: &UnitReport) -> u64 {
    if let Some(Outcome::Passed { ms }) = unit.outcome { ms } else { 0 }
}

fn seconds(ms: u64) -> String {
    format!("{}.{:03}", ms / 1000, ms % 1000)
}
