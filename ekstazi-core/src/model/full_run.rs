//! When tests may not be skipped, and when their passes may not be recorded.
//!
//! Adapters report what they see as a [`Trigger`]. [`Trigger::policy`] is the one table that decides.

use std::fmt;

use super::CoverageGate;

/// A fact about a build that can limit selection. It prints as the reason, with what the user can do about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trigger {
    /// The tests run under a debugger, which can change what they do.
    Debugger {
        /// The option or variable that shows it.
        sign: String,
    },
    /// The recorder cannot follow these tests, or cannot tell them apart.
    Untraceable {
        /// The cause, and what to do about it if anything.
        why: String,
    },
    /// Only a part of each unit may run, as under a filter on methods.
    PartialUnits {
        /// The cause.
        why: String,
    },
    /// The build measures or checks coverage with a tool whose data cannot be filled in for skipped tests.
    CoverageGate {
        /// The tool or the gate, as a phrase such as `the coverage gate jacoco:check`.
        name: String,
    },
    /// Running only some tests would change the runner's result, or make it give none.
    NeedsAllTests {
        /// The cause, and what to do about it if anything.
        why: String,
    },
    /// The user has asked for all tests, in the build tool's own terms.
    Forced {
        /// The option or property.
        by: String,
    },
    /// Another build started this one, as a release does. The user's command was for the outer build.
    NestedBuild,
    /// The command names the tests to run.
    NamedTests,
    /// The build makes a release.
    Release {
        /// The goal, task or property that shows it.
        sign: String,
    },
    /// The build tool itself runs under a debugger.
    BuildDebugger,
}

/// What selection may still do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy {
    /// Whether unaffected tests may be skipped.
    pub may_skip: bool,
    /// Whether passes may be recorded. Failures always are.
    pub may_record: bool,
}

impl Trigger {
    /// What selection may still do. `is_plain` means that the user typed the build tool's own command. A user who types
    /// `ekstazi run` has asked for selection, which overrides some triggers.
    pub fn policy(&self, is_plain: bool, coverage_gate: CoverageGate) -> Policy {
        let (may_skip, may_record) = match self {
            Self::Debugger { .. } | Self::Untraceable { .. } => (false, false),
            Self::PartialUnits { .. } => (true, false),
            Self::CoverageGate { .. } => (coverage_gate == CoverageGate::Ignore, true),
            Self::NeedsAllTests { .. } | Self::Forced { .. } | Self::NestedBuild => (false, true),
            Self::NamedTests | Self::Release { .. } | Self::BuildDebugger => (!is_plain, true),
        };
        Policy { may_skip, may_record }
    }
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Debugger { sign } => {
                write!(f, "a debugger ({sign}) can change what the tests do; run without it to select")
            }
            Self::Untraceable { why } | Self::PartialUnits { why } | Self::NeedsAllTests { why } => f.write_str(why),
            Self::CoverageGate { name } => {
                write!(f, "{name} needs every test; turn it off, or set coverage-gate = \"ignore\" in ekstazi.toml")
            }
            Self::Forced { by } => write!(f, "{by} is set"),
            Self::NestedBuild => f.write_str("another build started this one, as a release does"),
            Self::NamedTests => f.write_str("the command names its tests; use `ekstazi run` to select among them"),
            Self::Release { sign } => {
                write!(f, "the build makes a release ({sign}); use `ekstazi run` to select in one")
            }
            Self::BuildDebugger => f.write_str("the build tool runs under a debugger"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_users_own_wish_lets_a_trigger_be_passed_over() {
        // Under a plain command, under `ekstazi run`, and there with `coverage-gate = "ignore"`.
        let cases = [(true, CoverageGate::RunAll), (false, CoverageGate::RunAll), (false, CoverageGate::Ignore)];
        for (trigger, may_skip, may_record) in [
            (Trigger::Debugger { sign: String::new() }, [false; 3], false),
            (Trigger::Untraceable { why: String::new() }, [false; 3], false),
            (Trigger::PartialUnits { why: String::new() }, [true; 3], false),
            (Trigger::CoverageGate { name: String::new() }, [false, false, true], true),
            (Trigger::NestedBuild, [false; 3], true),
            (Trigger::Release { sign: String::new() }, [false, true, true], true),
        ] {
            let policies = cases.map(|(is_plain, gate)| trigger.policy(is_plain, gate));
            assert_eq!(policies, may_skip.map(|may_skip| Policy { may_skip, may_record }), "{trigger:?}");
        }
    }
}
