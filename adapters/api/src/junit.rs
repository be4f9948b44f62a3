//! JUnit's XML, as Surefire and nextest write it and CI systems read it.

use std::collections::BTreeSet;
use std::io;

use ekstazi_core::model::{CaseReport, CaseStatus};
use quick_xml::Reader;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::xml::{self, Writer, attribute, element};

/// Writes a document whose root `content` gives.
pub fn document(content: impl FnOnce(&mut Writer) -> io::Result<()>) -> io::Result<Vec<u8>> {
    let mut writer = Writer::new_with_indent(Vec::new(), b' ', 2);
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    content(&mut writer)?;
    Ok([writer.into_inner(), b"\n".into()].concat())
}

/// Writes a `testsuites` or a `testsuite` element with the totals of these cases. `content` writes what is inside.
pub fn write_group<'c>(
    writer: &mut Writer,
    (tag, name): (&str, &str),
    more: &[(&str, &str)],
    cases: impl Iterator<Item = &'c CaseReport> + Clone,
    content: impl FnOnce(&mut Writer) -> io::Result<()>,
) -> io::Result<()> {
    let count = |wanted| cases.clone().filter(|case| mark(&case.status).is_some_and(|it| it.0 == wanted)).count();
    let counts = [cases.clone().count(), count("failure"), count("error"), count("skipped")].map(|it| it.to_string());
    let time = seconds(cases.clone().map(|case| case.ms).fold(0, u64::saturating_add));
    let totals = ["tests", "failures", "errors", "skipped"].into_iter().zip(counts.iter().map(String::as_str));
    let attributes = [("name", name)].into_iter().chain(totals).chain([("time", &*time)]).chain(more.iter().copied());
    element(writer, tag, &Vec::from_iter(attributes)).write_inner_content(content).map(drop)
}

/// Writes a `testcase` element, with this text as its output unless it is empty.
pub fn write_case(writer: &mut Writer, case: &CaseReport, output: &str) -> io::Result<()> {
    let attributes = [("classname", &*case.class), ("name", &case.name), ("time", &seconds(case.ms))];
    element(writer, "testcase", &attributes).write_inner_content(|writer| {
        match mark(&case.status) {
            Some((tag, message, "")) => _ = element(writer, tag, &[("message", message)]).write_empty()?,
            Some((tag, message, details)) => {
                element(writer, tag, &[("message", message)])
                    .write_text_content(BytesText::new(&xml::text(details)))?;
            }
            None => {}
        }
        if !output.is_empty() {
            writer.create_element("system-out").write_text_content(BytesText::new(&xml::text(output)))?;
        }
        Ok(())
    })?;
    Ok(())
}

/// Writes a `testsuite` element with these cases.
pub fn write_suite(writer: &mut Writer, name: &str, cases: &[&CaseReport]) -> io::Result<()> {
    let content = |writer: &mut Writer| cases.iter().try_for_each(|case| write_case(writer, case, ""));
    write_group(writer, ("testsuite", name), &[], cases.iter().copied(), content)
}

/// The cases in a report, each with the name of its `testsuite`. A case that passed on a retry has passed.
pub fn read_cases(report: &str) -> io::Result<Vec<CaseReport>> {
    let (mut reader, mut suite, mut cases) = (Reader::from_str(report), String::new(), Vec::<CaseReport>::new());
    loop {
        let (tag, has_content) = match reader.read_event().map_err(io::Error::other)? {
            Event::Start(tag) => (tag, true),
            Event::Empty(tag) => (tag, false),
            Event::Eof => return Ok(cases),
            _ => continue,
        };
        match (tag.local_name().as_ref(), cases.last_mut()) {
            (b"testsuite", _) => suite = attribute(&tag, "name")?,
            (b"testcase", _) => {
                // Older versions of Surefire group the digits.
                let ms = attribute(&tag, "time")?
                    .replace(',', "")
                    .parse::<f64>()
                    .map_or(0, |it| (it * 1000.0).round() as u64);
                let (class, name) = (attribute(&tag, "classname")?, attribute(&tag, "name")?);
                cases.push(CaseReport { suite: suite.clone(), class, name, ms, status: CaseStatus::Passed });
            }
            (b"skipped", Some(case)) => case.status = CaseStatus::Skipped { why: attribute(&tag, "message")? },
            (b"failure" | b"error", Some(case)) => {
                let details = if has_content { xml::content(&mut reader)? } else { String::new() };
                let messages = [attribute(&tag, "message")?, attribute(&tag, "type")?];
                let message = messages.into_iter().find(|it| !it.is_empty()).unwrap_or_default();
                case.status = CaseStatus::Failed { message, details };
            }
            _ => {}
        }
    }
}

/// The report with these skipped cases added, each to the `testsuite` of its suite's name, or to a root of that kind.
/// With `replaces`, the report's own cases of the same suite and name are dropped.
pub fn with_skipped(report: &str, skipped: &[&CaseReport], replaces: bool) -> io::Result<Vec<u8>> {
    let names: BTreeSet<(&str, &str)> = skipped.iter().filter(|_| replaces).map(|it| (&*it.suite, &*it.name)).collect();
    let mut replaced = read_cases(report)?;
    replaced.retain(|case| names.contains(&(&*case.suite, &*case.name)));
    let (mut reader, mut writer) = (Reader::from_str(report), Writer::new(Vec::new()));
    reader.config_mut().expand_empty_elements = true;
    let (mut waiting, mut own, mut suite, mut has_root) = (skipped.to_vec(), Vec::new(), String::new(), false);
    let counted = |tag: &_, added: usize, dropped: usize| {
        let tests = added.saturating_sub(dropped);
        xml::with_added(tag, &[("tests", tests), ("skipped", added), ("disabled", added)]).map(Event::Start)
    };
    loop {
        let mut event = reader.read_event().map_err(io::Error::other)?;
        match &event {
            Event::Start(tag) if tag.name().as_ref() == b"testsuites" => {
                (event, has_root) = (counted(tag, skipped.len(), replaced.len())?, true);
            }
            Event::Start(tag) if tag.name().as_ref() == b"testsuite" => {
                suite = attribute(tag, "name")?;
                own = waiting.extract_if(.., |case| !has_root || case.suite == suite).collect();
                event = counted(tag, own.len(), replaced.iter().filter(|case| case.suite == suite).count())?;
            }
            Event::Start(tag)
                if tag.name().as_ref() == b"testcase" && names.contains(&(&suite, &attribute(tag, "name")?)) =>
            {
                reader.read_to_end(tag.name()).map_err(io::Error::other)?;
                continue;
            }
            Event::End(tag) if tag.name().as_ref() == b"testsuite" => {
                own.drain(..).try_for_each(|case| write_case(&mut writer, case, ""))?;
            }
            Event::End(tag) if tag.name().as_ref() == b"testsuites" => {
                waiting.sort_by_key(|case| &case.suite);
                let mut suites = waiting.chunk_by(|left, right| left.suite == right.suite);
                suites.try_for_each(|cases| write_suite(&mut writer, &cases[0].suite, cases))?;
            }
            Event::Eof => return Ok(writer.into_inner()),
            _ => {}
        }
        writer.write_event(event)?;
    }
}

/// The element, the message and the details for a case that did not pass.
fn mark(status: &CaseStatus) -> Option<(&'static str, &str, &str)> {
    match status {
        CaseStatus::Passed => None,
        CaseStatus::Skipped { why } => Some(("skipped", why, "")),
        CaseStatus::Unfinished { why } => Some(("error", why, "")),
        CaseStatus::Failed { message, details } => Some(("failure", message, details)),
    }
}

fn seconds(ms: u64) -> String {
    format!("{}.{:03}", ms / 1000, ms % 1000)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn skipped(class: &str, name: &str) -> CaseReport {
        CaseReport::new(class, name, CaseStatus::Skipped { why: "no \"change\" <&>".to_owned() })
    }

    #[test]
    fn a_failure_keeps_its_message_and_its_details() {
        let report = r#"<testsuite name="S"><testcase classname="A" name="a" time="1,200.5"><flakyFailure/></testcase>
            <testcase classname="A" name="b"><error type="Oops">1 &lt; 2<![CDATA[ <at>]]></error></testcase></testsuite>"#;
        let [flaky, failed] = &read_cases(report).unwrap()[..] else { panic!("there are two cases") };
        assert_eq!((flaky.ms, &flaky.status, &*flaky.suite), (1_200_500, &CaseStatus::Passed, "S"));
        assert_eq!(failed.status, CaseStatus::Failed { message: "Oops".into(), details: "1 < 2 <at>".into() });
    }

    #[test]
    fn skipped_cases_join_their_suite_or_get_a_new_one() {
        let report = r#"<testsuites tests="2"><testsuite name="A" tests="2" disabled="0">
            <testcase classname="A" name="ran"/><testcase classname="A" name="faked"><system-out/></testcase>
            </testsuite></testsuites>"#;
        let added = [skipped("A", "faked"), skipped("A", "hidden"), skipped("B", "é")];
        let whole = String::from_utf8(with_skipped(report, &Vec::from_iter(&added), true).unwrap()).unwrap();
        assert_eq!(read_cases(&whole).unwrap()[1..], added);
        assert!(whole.starts_with(r#"<testsuites tests="4"><testsuite name="A" tests="3" disabled="2">"#), "{whole}");
    }

    #[test]
    fn a_single_suite_takes_all_skipped_cases() {
        let whole = with_skipped(r#"<testsuite name="S" tests="0" skipped="0"/>"#, &[&skipped("A", "a")], false);
        let whole = String::from_utf8(whole.unwrap()).unwrap();
        assert!(whole.starts_with(r#"<testsuite name="S" tests="1" skipped="1"><testcase classname="A""#), "{whole}");
    }
}
