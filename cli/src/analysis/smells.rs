//! The smells of the test code, each with its place.

use std::collections::BTreeSet;

use ekstazi_analysis::design::Design;
use ekstazi_analysis::design::smells::{self, Finding, Smell};
use ekstazi_core::model::unit_name;
use serde::Serialize;

use super::Subject;
use super::table::Table;
use crate::output::phrases::counted;

#[derive(Serialize)]
pub struct Smells {
    findings: Vec<Placed>,
}

#[derive(Serialize)]
struct Placed {
    #[serde(flatten)]
    finding: Finding,
    file: Option<String>,
    line: Option<usize>,
}

pub fn find(subject: &Subject, design: &Design) -> Smells {
    let listed = subject
        .scopes
        .iter()
        .flat_map(|(report, records)| report.units.iter().map(|it| &*it.name).chain(records.units()));
    let listed: BTreeSet<&str> = listed.map(unit_name::class_of).collect();
    let place = |finding: Finding| {
        let (file, line) = subject.sources.locate(&finding.class, finding.method.as_deref()).unzip();
        Placed { finding, file, line }
    };
    Smells { findings: smells::of(design, &|class| listed.contains(class)).into_iter().map(place).collect() }
}

impl Smells {
    pub fn table(&self) -> Table {
        let row = |Placed { finding, file, line }: &Placed| {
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
            columns: &["Place", "Smell", "Finding", "Cure"],
            rows: self.findings.iter().map(row).collect(),
        }
    }

    /// Its sentences are too long for columns in a terminal.
    pub fn lines(&self) -> Vec<String> {
        let Table { caption, rows, .. } = self.table();
        let block = |row: Vec<String>| {
            [format!("{}: {}", row[0], row[1]), format!("  {}", row[2]), format!("  cure: {}", row[3]), String::new()]
        };
        rows.into_iter().flat_map(block).chain([caption]).collect()
    }
}
