//! What each test class is tied to.

use ekstazi_analysis::design::Design;
use ekstazi_analysis::design::coupling::{self, Cause, TestCoupling};
use serde::Serialize;

use super::Subject;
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

pub fn find(subject: &Subject, design: &Design) -> Coupling {
    Coupling { tests: coupling::of(design, &|class| subject.sources.file_of(class)) }
}

impl Coupling {
    pub fn tables(&self) -> Vec<Table> {
        let row = |test: &TestCoupling| {
            let distance = test.package_distance.map(|distance| format!("{distance:.2}")).unwrap_or_default();
            let [classes, mocked, depth] =
                [test.classes.len(), test.mocked.len(), test.inheritance_depth].map(|it| it.to_string());
            vec![test.test.clone(), classes, mocked, distance, depth]
        };
        let ties = || self.tests.iter().flat_map(|test| test.tests.iter().map(move |tie| (&test.test, tie)));
        let tally =
            CAUSES.map(|(cause, word)| format!("{} by {word}", ties().filter(|it| it.1.cause == cause).count()));
        let tied = self.tests.iter().filter(|test| !test.tests.is_empty()).count();
        let mut rows: Vec<_> = ties()
            .map(|(test, tie)| vec![test.clone(), tie.test.clone(), CAUSES[tie.cause as usize].1.into()])
            .collect();
        rows.sort();
        vec![
            Table {
                caption: "The product's classes that each test class uses directly".into(),
                columns: &["Test", "#Classes", "#Mocked", "#Package distance", "#Inheritance depth"],
                rows: self.tests.iter().map(row).collect(),
            },
            Table {
                caption: format!("{tied} of {} test classes depend on others: {}", self.tests.len(), tally.join(", ")),
                columns: &["Test", "Depends on", "Through"],
                rows,
            },
        ]
    }
}
