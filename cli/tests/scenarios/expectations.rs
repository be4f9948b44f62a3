//! Checks a run against the scenario's expectations. It uses the names that the tests logged, never the selector's own
//! report.

use std::collections::BTreeSet;
use std::fmt;

use crate::script::Run;

pub type Names = BTreeSet<String>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FaultKind {
    /// A test that had to run was skipped, or a red build came out green.
    Missed,
    /// The build failed where the plain command passes, or another step failed.
    Broke,
    /// A test ran that nothing had affected.
    Reran,
}

/// What went wrong in a scenario.
#[derive(Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub detail: String,
}

/// Checks one run. `all` is what `*` stands for, and `ran` is what the tests logged.
pub fn check_run(run: &Run, all: &Names, succeeded: bool, ran: &Names) -> Result<(), Fault> {
    let resolve = |names: &[String]| if names == ["*"] { all.clone() } else { names.iter().cloned().collect() };
    let (must, may) = (resolve(&run.runs), resolve(&run.may));
    let skipped = &must - ran;
    let unaffected = &(ran - &must) - &may;
    let (kind, detail) = if !succeeded && !run.fails {
        (FaultKind::Broke, "failed although the plain command passes".into())
    } else if !succeeded && !must.is_empty() && ran.is_empty() {
        (FaultKind::Broke, "failed before any test ran".into())
    } else if !skipped.is_empty() {
        (FaultKind::Missed, format!("skipped {}", listed(skipped)))
    } else if succeeded && run.fails {
        (FaultKind::Missed, "passed although the plain command fails".into())
    } else if !unaffected.is_empty() {
        (FaultKind::Reran, format!("reran {}", listed(unaffected)))
    } else {
        return Ok(());
    };
    Err(Fault { kind, detail })
}

/// Checks that these tests first appear in the log in this order.
pub fn check_order(names: &[String], log: &str) -> Result<(), Fault> {
    let mut seen = BTreeSet::new();
    let ran: Vec<&str> =
        log.split_whitespace().filter(|ran| names.iter().any(|it| it == ran) && seen.insert(*ran)).collect();
    if ran == names { Ok(()) } else { Err(Fault::broke(format!("the order was {ran:?}, and not {names:?}"))) }
}

impl Fault {
    pub fn broke(detail: impl Into<String>) -> Self {
        Self { kind: FaultKind::Broke, detail: detail.into() }
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::broke(error.to_string())
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            FaultKind::Missed => "MISSED",
            FaultKind::Broke => "BROKE",
            FaultKind::Reran => "RERAN",
        };
        write!(formatter, "{kind}: {}", self.detail)
    }
}

fn listed(names: Names) -> String {
    Vec::from_iter(names).join(", ")
}
