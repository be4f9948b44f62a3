//! The full-run triggers that apply to every kind of suite. The core's [`Trigger::policy`] decides what follows.

use std::path::Path;

use ekstazi_base::os::Process;
use ekstazi_core::model::Trigger;
use ekstazi_core::run::Choice;

use crate::Error;
use crate::program::executable;

/// What a suite knows of itself before its tests start.
#[derive(Default)]
pub struct Triggers<'a> {
    /// The test program. Doctests have none yet.
    pub program: Option<&'a Path>,
    /// Whether the command picks tests by name.
    pub has_name_filter: bool,
    /// Why the recorder cannot be loaded into the program.
    pub untraceable: Option<&'a str>,
}

impl Triggers<'_> {
    /// Reports each trigger that is present, the gravest first.
    pub fn apply_to(&self, choice: &mut Choice) -> Result<(), Error> {
        // A debugger that follows the tests has attached to this process, or to the cargo above it.
        if Process::self_and_ancestors().take(2).any(Process::is_traced) {
            choice.apply(&Trigger::Debugger { sign: "attached with ptrace".to_owned() });
        }
        if let Some(why) = self.untraceable {
            choice.apply(&Trigger::Untraceable { why: why.to_owned() });
        }
        if self.has_name_filter {
            choice.apply(&Trigger::NamedTests);
        }
        if let Some(program) = self.program
            && executable::measures_coverage(program)?
        {
            let name = "the coverage measurement of `-C instrument-coverage`".to_owned();
            choice.apply(&Trigger::CoverageGate { name });
        }
        Ok(())
    }
}
