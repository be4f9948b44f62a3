//! The plain data that all layers share: what a test can depend on, why it runs, and its outcome.

mod case;
mod clue_filter;
mod full_run;
mod hits;
mod key;
mod modes;
mod obstacle;
mod origin;
mod reason;
mod report;
mod scope;
pub mod unit_name;
mod variable_clue;
mod variable_group;

pub use case::{CaseReport, CaseStatus};
pub use full_run::{Policy, Trigger};
pub use hits::{Hits, MethodDigest, UnitCoverage};
pub use key::{CurrentChecksums, Key, Kind};
pub use modes::{CoverageGate, Granularity, Mode, Track};
pub use obstacle::{Cause, FlakyUnit, Obstacle};
pub use origin::Origin;
pub use reason::Reason;
pub use report::{Limit, Outcome, ScopeReport, Spending, UnitReport};
pub use scope::Scope;
pub use variable_group::VariableGroup;

pub(crate) use clue_filter::ClueFilter;
pub(crate) use variable_clue::{Clue, Spelling, shortened};
