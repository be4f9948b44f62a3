//! The table of the classes and the other tests that each test class depends on.

use ekstazi_analysis::design::Design;
use ekstazi_analysis::design::coupling::{self, Cause, TestCoupling};
use serde::Serialize;

use super::ProjectData;
use super::table::Table;

const CAUSES: [(Cause, &str); 4] = [
    (Cause::Inheritance, "inheritance"),
    (Cause::Helper, "a helper"),
    (Cause::Field, "a shared field"),
    (Cause::Instance, "an instance"),
];

#[derive(Serialize)]
pub struct Coupling {
    tests: Vec<TestCoupling>,
}

pub fn find(data: &ProjectData, design: &Design) -> Coupling {
    Coupling { tests: coupling::of(design, &|class| data.sources.file_of(class)) }
}

impl Coupling {
    pub fn tables(&self) -> Vec<Table> {
        let row = |test: &TestCoupling| {
            let distance = test.package_distance.map(|distance| format!("{distance:.2}")).unwrap_or_default();
            let [classes, mocked, depth] =
                [test.classes.len(), test.mocked.len(), test.inheritance_depth].map(|it| it.to_string());
            vec![test.test.clone(), classes, mocked, distance, depth]
        };
        let dependencies =
            || self.tests.iter().flat_map(|test| test.tests.iter().map(move |dependency| (&test.test, dependency)));
        let tally = CAUSES
            .map(|(cause, word)| format!("{} by {word}", dependencies().filter(|it| it.1.cause == cause).count()));
        let dependent = self.tests.iter().filter(|test| !test.tests.is_empty()).count();
        let mut rows: Vec<_> = dependencies()
            .map(|(test, dependency)| {
                vec![test.clone(), dependency.test.clone(), CAUSES[dependency.cause as usize].1.into()]
            })
            .collect();
        rows.sort();
        vec![
            Table {
                caption: "The production classes that each test class uses directly".into(),
                columns: &["Test", "#Classes", "#Mocked", "#Package distance", "#Inheritance depth"],
                rows: self.tests.iter().map(row).collect(),
            },
            Table {
                caption: format!(
                    "{dependent} of {} test classes depend on others: {}",
                    self.tests.len(),
                    tally.join(", ")
                ),
                columns: &["Test", "Depends on", "Through"],
                rows,
            },
        ]
    }
}
