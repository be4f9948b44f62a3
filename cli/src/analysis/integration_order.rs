//! The table of an integration order.

use std::collections::BTreeMap;

use ekstazi_analysis::integration::Solution;

use super::table::Table;
use crate::output::phrases::counted;

pub fn table(solution: &Solution) -> Table {
    let mut stubs: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for stub in &solution.stubs {
        stubs.entry(&stub.from).or_default().push(format!("{} ({:.3})", stub.to, stub.cost));
    }
    let row = |(class, number): (&String, usize)| {
        vec![number.to_string(), class.clone(), stubs.get(&**class).map(|stubs| stubs.join(", ")).unwrap_or_default()]
    };
    Table {
        caption: format!(
            "This integration order needs {}, at a cost of {:.3}",
            counted(solution.stubs.len(), "stub"),
            solution.cost
        ),
        columns: &["#Step", "Class", "Stubs"],
        rows: solution.order.iter().zip(1..).map(row).collect(),
    }
}
