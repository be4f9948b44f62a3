//! Adds the cases of skipped tests to the TRX file that the test platform has written.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ekstazi_adapter::xml::{self, Writer, element};
use ekstazi_base::{Checksum, moment, now, text};
use ekstazi_core::model::{CaseReport, CaseStatus};
use quick_xml::Reader;
use quick_xml::events::{BytesText, Event};
use walkdir::WalkDir;

use super::project::{Invocation, Project};
use crate::error::Error;

/// The ids that every TRX file uses for unit tests, and for the list "Results Not in a List".
const UNIT_TEST: &str = "13cdc9d9-ddb5-4fa4-a97d-d965ccfc6d4b";
const LIST: &str = "8c84fa94-04c1-424b-9868-57a2d4851a1d";

/// The sections that have an element for each case. A file without cases lacks them.
const SECTIONS: [&str; 3] = ["Results", "TestDefinitions", "TestEntries"];

impl Project<'_> {
    pub(super) fn writes_trx(&self) -> bool {
        let arguments = self.invocation.arguments;
        let is_trx = |logger: &str| {
            logger.to_lowercase().split(';').next().is_some_and(|it| it == "trx" || it.contains("/trxlogger"))
        };
        arguments.values("logger").any(is_trx)
            || arguments.settings.has_collector("trx")
            || ["report-trx", "report-xunit-trx"].iter().any(|it| arguments.has(it))
    }

    /// Other projects may write into the same folder. The file of this one names its assembly, or has no case at all.
    pub(super) fn add_to_trx(&self, cases: &[CaseReport], since: SystemTime) -> Result<(), Error> {
        let assembly = self.invocation.request.assembly.to_string_lossy();
        let (own_mark, files) = (quick_xml::escape::partial_escape(&*assembly), self.trx_files(since));
        let is_own = |report: &str| report.contains(&*own_mark);
        let is_empty = |report: &str| report.contains("</TestRun>") && !report.contains("<UnitTestResult");
        for accepts in [&is_own as &dyn Fn(&str) -> bool, &is_empty] {
            for path in &files {
                if patch(path, accepts, cases, &assembly).map_err(Error::file("report the skipped tests in", path))? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn trx_files(&self, since: SystemTime) -> Vec<PathBuf> {
        let Invocation { request, arguments, .. } = self.invocation;
        let settings = arguments.values("logger").chain(arguments.values("-")).flat_map(|it| it.split(';'));
        let named = settings.filter_map(|it| it.split_once('=')).filter_map(|(name, path)| match name.to_lowercase() {
            name if name.ends_with("resultsdirectory") => Some(PathBuf::from(path)),
            name if name.starts_with("logfile") => Some(Path::new(path).parent().filter(|it| it.is_absolute())?.into()),
            _ => None,
        });
        let usual =
            [&request.project.with_file_name(""), &request.start, &self.output.folder].map(|it| it.join("TestResults"));
        let folders = arguments.results_folders().chain(arguments.settings.results_folder()).chain(named).chain(usual);
        let files = folders.flat_map(|folder| WalkDir::new(folder).max_depth(3)).flatten();
        let is_fresh = |path: &PathBuf| path.metadata().and_then(|it| it.modified()).is_ok_and(|time| time >= since);
        files.map(|it| it.into_path()).filter(|it| it.extension() == Some("trx".as_ref()) && is_fresh(it)).collect()
    }
}

/// Gives whether the file was accepted.
fn patch(path: &Path, accepts: &dyn Fn(&str) -> bool, cases: &[CaseReport], assembly: &str) -> io::Result<bool> {
    let (mut file, mut bytes) = (File::options().read(true).write(true).open(path)?, Vec::new());
    file.lock()?;
    file.read_to_end(&mut bytes)?;
    let report = text::decode(&bytes);
    if !accepts(&report) {
        return Ok(false);
    }
    let whole = with_skipped(&report, cases, assembly)?;
    file.rewind()?;
    file.write_all(&whole)?;
    file.set_len(whole.len() as u64).map(|()| true)
}

fn with_skipped(report: &str, cases: &[CaseReport], assembly: &str) -> io::Result<Vec<u8>> {
    let (mut reader, mut writer, mut waiting) = (Reader::from_str(report), Writer::new(Vec::new()), SECTIONS.to_vec());
    reader.config_mut().expand_empty_elements = true;
    let fill = |writer: &mut Writer, section: &str| {
        cases.iter().enumerate().try_for_each(|(number, case)| write_case(writer, section, case, number, assembly))
    };
    loop {
        let mut event = reader.read_event().map_err(io::Error::other)?;
        match &event {
            Event::End(tag) => {
                let ended = waiting.extract_if(.., |it| it.as_bytes() == tag.name().as_ref());
                Vec::from_iter(ended).into_iter().try_for_each(|section| fill(&mut writer, section))?;
            }
            Event::Start(tag) if tag.name().as_ref() == b"ResultSummary" => {
                for section in waiting.extract_if(.., |it| !report.contains(&format!("<{it}"))) {
                    writer.create_element(section).write_inner_content(|writer| fill(writer, section))?;
                }
            }
            Event::Start(tag) if tag.name().as_ref() == b"Counters" => {
                event = Event::Start(xml::with_added(tag, &[("total", cases.len()), ("notExecuted", cases.len())])?);
            }
            Event::Eof => return Ok(writer.into_inner()),
            _ => {}
        }
        writer.write_event(event)?;
    }
}

fn write_case(writer: &mut Writer, section: &str, case: &CaseReport, number: usize, assembly: &str) -> io::Result<()> {
    let [test, execution] =
        ["test", "execution"].map(|kind| guid(&format!("{kind} {assembly} {number} {}", case.name)));
    let ids = [("testId", &*test), ("executionId", &execution), ("testListId", LIST)];
    match (section, &case.status) {
        ("Results", CaseStatus::Skipped { why }) => {
            let time = moment(now());
            let times = [("duration", "00:00:00"), ("startTime", &time), ("endTime", &time)];
            let rest =
                [("testName", &*case.name), ("computerName", ""), ("testType", UNIT_TEST), ("outcome", "NotExecuted")];
            element(writer, "UnitTestResult", &[&ids[..], &times, &rest].concat()).write_inner_content(|writer| {
                let message = |writer: &mut Writer| {
                    writer.create_element("Message").write_text_content(BytesText::new(&xml::text(why))).map(drop)
                };
                let error =
                    |writer: &mut Writer| writer.create_element("ErrorInfo").write_inner_content(message).map(drop);
                writer.create_element("Output").write_inner_content(error).map(drop)
            })
        }
        ("TestDefinitions", _) => {
            let call = case.name.strip_prefix(&format!("{}.", case.class)).unwrap_or(&case.name);
            let name = call.split('(').next().unwrap_or(call).trim_end();
            let method = [
                ("codeBase", assembly),
                ("adapterTypeName", "executor://ekstazi"),
                ("className", &case.class),
                ("name", name),
            ];
            let attributes = [("name", &*case.name), ("storage", assembly), ("id", &test)];
            element(writer, "UnitTest", &attributes).write_inner_content(|writer| {
                element(writer, "Execution", &[("id", &execution)]).write_empty()?;
                element(writer, "TestMethod", &method).write_empty().map(drop)
            })
        }
        _ => element(writer, "TestEntry", &ids).write_empty(),
    }
    .map(drop)
}

fn guid(seed: &str) -> String {
    let digits = Checksum::of(seed).to_string();
    [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &digits[part]).join("-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_skipped_case_gets_its_three_elements_whether_or_not_the_sections_exist() {
        let case =
            CaseReport::new("Shop.Cart", "Shop.Cart.Adds(a: \"<\")", CaseStatus::Skipped { why: "a & b".into() });
        let summary = r#"<ResultSummary><Counters total="1" passed="1" notExecuted="0" /></ResultSummary>"#;
        for sections in ["", "<Results><UnitTestResult /></Results><TestDefinitions /><TestEntries></TestEntries>"] {
            let report = format!("<TestRun>{sections}{summary}</TestRun>");
            let whole =
                String::from_utf8(with_skipped(&report, std::slice::from_ref(&case), "/T.dll").unwrap()).unwrap();
            for part in [
                r#"outcome="NotExecuted"><Output><ErrorInfo><Message>a &amp; b</Message></ErrorInfo></Output></UnitTestResult></Results>"#,
                r#"className="Shop.Cart" name="Adds"/></UnitTest></TestDefinitions>"#,
                &format!(r#"testListId="{LIST}"/></TestEntries>"#),
                r#"total="2" passed="1" notExecuted="1""#,
            ] {
                assert_eq!(whole.matches(part).count(), 1, "{part} in {whole}");
            }
        }
    }
}
