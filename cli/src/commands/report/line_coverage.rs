//! Reads which lines are covered from a coverage tool's report: JaCoCo's XML, Cobertura's XML or LCOV.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use ekstazi_adapter::xml::attribute;
use quick_xml::Reader;
use quick_xml::events::Event;

/// How much of a line with code was executed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Covered {
    No,
    /// It ran, but not each of its branches.
    Partly,
    Fully,
}

/// The lines with code, by their file as the report names it and by their number.
pub type LineCoverage = BTreeMap<PathBuf, BTreeMap<usize, Covered>>;

/// Whether a file has the name that one of the tools gives its report.
pub fn is_usual_report(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_xml = name.ends_with(".xml") && ["jacoco", "cobertura", "coveragereport"].iter().any(|it| name.contains(it));
    is_xml || name.ends_with(".lcov") || matches!(&*name, "lcov.info" | "coverage.info")
}

pub fn parse(report: &str) -> io::Result<LineCoverage> {
    let coverage = if report.trim_start().starts_with('<') { from_xml(report)? } else { from_lcov(report) };
    if coverage.is_empty() {
        Err(io::Error::other("it has no lines in JaCoCo's or Cobertura's XML, or in LCOV"))
    } else {
        Ok(coverage)
    }
}

fn from_xml(report: &str) -> io::Result<LineCoverage> {
    let (mut reader, mut coverage) = (Reader::from_str(report), LineCoverage::new());
    let (mut package, mut file) = (PathBuf::new(), PathBuf::new());
    loop {
        let tag = match reader.read_event().map_err(io::Error::other)? {
            Event::Start(tag) | Event::Empty(tag) => tag,
            Event::Eof => return Ok(coverage),
            _ => continue,
        };
        let number = |name| attribute(&tag, name).ok().and_then(|it| it.parse::<usize>().ok());
        match tag.name().as_ref() {
            b"package" => package = attribute(&tag, "name")?.into(),
            b"sourcefile" => file = package.join(attribute(&tag, "name")?),
            b"class" => file = attribute(&tag, "filename")?.replace('\\', "/").into(),
            b"line" => {
                let conditions = attribute(&tag, "condition-coverage")?;
                let lacks_branch = number("mb") > Some(0) || !(conditions.is_empty() || conditions.starts_with("100"));
                if let Some((line, hits)) = number("nr").or(number("number")).zip(number("ci").or(number("hits"))) {
                    add(&mut coverage, &file, line, hits > 0, lacks_branch);
                }
            }
            _ => {}
        }
    }
}

fn from_lcov(report: &str) -> LineCoverage {
    let (mut coverage, mut file, mut missed) = (LineCoverage::new(), PathBuf::new(), Vec::new());
    for (kind, rest) in report.lines().filter_map(|line| line.trim_end().split_once(':')) {
        let fields = Vec::from_iter(rest.split(','));
        match (kind, fields[0].parse::<usize>(), &fields[1..]) {
            ("SF", ..) => file = rest.replace('\\', "/").into(),
            ("DA", Ok(line), [hits, ..]) => add(&mut coverage, &file, line, *hits != "0", false),
            ("BRDA", Ok(line), [.., "0" | "-"]) => missed.push((file.clone(), line)),
            _ => {}
        }
    }
    for (file, line) in missed {
        coverage.entry(file).or_default().entry(line).and_modify(|it| *it = Covered::Partly.min(*it));
    }
    coverage
}

/// A line may have code of several classes, such as a lambda's.
fn add(coverage: &mut LineCoverage, file: &Path, line: usize, has_run: bool, lacks_branch: bool) {
    let covered = if !has_run {
        Covered::No
    } else if lacks_branch {
        Covered::Partly
    } else {
        Covered::Fully
    };
    let lines = coverage.entry(file.into()).or_default();
    lines.entry(line).and_modify(|it| *it = if *it == covered { covered } else { Covered::Partly }).or_insert(covered);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_three_formats_give_the_same_lines() {
        let expected =
            [(Path::new("a/B.x").into(), [(1, Covered::Fully), (2, Covered::Partly), (4, Covered::No)].into())];
        for report in [
            r#"<!DOCTYPE report PUBLIC "-//JACOCO//DTD Report 1.1//EN" "report.dtd"><report><package name="a"><class name="a/B"/>
               <sourcefile name="B.x"><line nr="1" ci="2" mb="0"/><line nr="2" ci="1" mb="1"/><line nr="4" ci="0" mb="2"/>
               </sourcefile></package></report>"#,
            r#"<coverage><package name="P"><class filename="a\B.x"><line number="1" hits="7"/>
               <line number="2" hits="1" condition-coverage="50% (1/2)"/><line number="4" hits="0"/></class></package></coverage>"#,
            "SF:a/B.x\r\nBRDA:2,0,0,1\r\nBRDA:2,0,1,0\r\nDA:1,7\r\nDA:2,1\r\nDA:4,0\r\nend_of_record\r\n",
        ] {
            assert_eq!(parse(report).unwrap(), expected.clone().into());
        }
        assert!(parse("<project/>").is_err());
    }
}
