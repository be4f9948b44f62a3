//! The table of test smells, each with its location in the source.

use std::collections::BTreeSet;

use ekstazi_analysis::design::Design;
use ekstazi_analysis::design::smells::{self, Finding, Smell};
use ekstazi_core::model::unit_name;
use serde::Serialize;

use super::ProjectData;
use super::table::Table;
use crate::output::phrases::counted;

#[derive(Serialize)]
pub struct Smells {
    findings: Vec<LocatedFinding>,
}

#[derive(Serialize)]
struct LocatedFinding {
    #[serde(flatten)]
    finding: Finding,
    file: Option<String>,
    line: Option<usize>,
}

pub fn find(data: &ProjectData, design: &Design) -> Smells {
    let listed =
        data.scopes.iter().flat_map(|(report, records)| report.units.iter().map(|it| &*it.name).chain(records.units()));
    let listed: BTreeSet<&str> = listed.map(unit_name::class_of).collect();
    let place = |finding: Finding| {
        let (file, line) = data.sources.locate(&finding.class, finding.method.as_deref()).unzip();
        LocatedFinding { finding, file, line }
    };
    Smells { findings: smells::of(design, &|class| listed.contains(class)).into_iter().map(place).collect() }
}

impl Smells {
    pub fn table(&self) -> Table {
        let row = |LocatedFinding { finding, file, line }: &LocatedFinding| {
            let smell = match finding.smell {
                Smell::UnrestoredState => "state not restored",
                Smell::RunsTwice => "runs twice",
                Smell::ScatteredFixture => "scattered fixture",
                Smell::ArgumentSubclasses => "argument subclasses",
            };
            let place = file.as_ref().zip(*line).map_or(finding.class.clone(), |(file, line)| format!("{file}:{line}"));
            let class = finding.class.rsplit('.').next().unwrap_or_default();
            let name = finding.method.as_ref().map_or(class.to_owned(), |method| format!("{class}.{method}"));
            vec![place, smell.to_owned(), format!("{name}: {}", finding.detail), finding.cure.clone()]
        };
        let caption = counted(self.findings.len(), "finding");
        Table {
            caption,
            columns: &["Location", "Smell", "Finding", "Fix"],
            rows: self.findings.iter().map(row).collect(),
        }
    }

    /// One block of lines for each finding, since the texts are too long for columns in a terminal.
    pub fn lines(&self) -> Vec<String> {
        let Table { caption, rows, .. } = self.table();
        let block = |row: Vec<String>| {
            [format!("{}: {}", row[0], row[1]), format!("  {}", row[2]), format!("  fix: {}", row[3]), String::new()]
        };
        rows.into_iter().flat_map(block).chain([caption]).collect()
    }
}
