//! Judges a run by the names that its tests logged, never by what the selector says about itself.

use std::collections::BTreeSet;
use std::fmt;

use crate::script::Run;

pub type Names = BTreeSet<String>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    /// A test that had to run was skipped, or a red build came out green.
    Missed,
    /// The build failed where the plain command passes, or another step did not hold.
    Broke,
    /// A test ran that nothing had affected.
    Reran,
}

/// What went wrong in a scenario.
#[derive(Debug)]
pub struct Fault {
    pub verdict: Verdict,
    pub detail: String,
}

/// Judges one run. `all` is what `*` stands for, and `ran` is what the tests logged.
pub fn judge(run: &Run, all: &Names, succeeded: bool, ran: &Names) -> Result<(), Fault> {
    let resolve = |names: &[String]| if names == ["*"] { all.clone() } else { names.iter().cloned().collect() };
    let (must, may) = (resolve(&run.runs), resolve(&run.may));
    let skipped = &must - ran;
    let unaffected = &(ran - &must) - &may;
    let (verdict, detail) = if !succeeded && !run.fails {
        (Verdict::Broke, "failed although the plain command passes".into())
    } else if !succeeded && !must.is_empty() && ran.is_empty() {
        (Verdict::Broke, "failed before any test ran".into())
    } else if !skipped.is_empty() {
        (Verdict::Missed, format!("skipped {}", listed(skipped)))
    } else if succeeded && run.fails {
        (Verdict::Missed, "passed although the plain command fails".into())
    } else if !unaffected.is_empty() {
        (Verdict::Reran, format!("reran {}", listed(unaffected)))
    } else {
        return Ok(());
    };
    Err(Fault { verdict, detail })
}

/// Checks that these tests first appear in the log in this order.
pub fn judge_order(names: &[String], log: &str) -> Result<(), Fault> {
    let mut seen = BTreeSet::new();
    let ran: Vec<&str> =
        log.split_whitespace().filter(|ran| names.iter().any(|it| it == ran) && seen.insert(*ran)).collect();
    if ran == names { Ok(()) } else { Err(Fault::broke(format!("the order was {ran:?}, and not {names:?}"))) }
}

impl Fault {
    pub fn broke(detail: impl Into<String>) -> Self {
        Self { verdict: Verdict::Broke, detail: detail.into() }
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::broke(error.to_string())
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = match self.verdict {
            Verdict::Missed => "MISSED",
            Verdict::Broke => "BROKE",
            Verdict::Reran => "RERAN",
        };
        write!(formatter, "{verdict}: {}", self.detail)
    }
}

fn listed(names: Names) -> String {
    Vec::from_iter(names).join(", ")
}
