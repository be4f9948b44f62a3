//! Coverage gates: the goals that fail a build whose coverage is too low.

use ekstazi_core::model::Trigger;

use crate::launch::request::Request;

/// A coverage check that this build is going to run.
pub struct Gate<'a> {
    /// The module that it runs in.
    pub module: &'a str,
    goal: &'a str,
}

impl<'a> Gate<'a> {
    /// The gates that can fail the build if tests of this execution are skipped.
    pub fn all(request: &'a Request) -> Vec<Self> {
        let gates = request.all("gate").filter(|&[module, _, halts, aggregates]| {
            halts == "true" && (aggregates == "true" || request.one("module") == Some(module))
        });
        gates.map(|[module, goal, ..]| Self { module, goal }).collect()
    }

    /// The gate as a trigger, under a short name such as `jacoco:check`.
    pub fn trigger(&self) -> Trigger {
        let goal = self.goal.split_once(':').map_or(self.goal, |(_, goal)| goal).replace("-maven-plugin", "");
        Trigger::CoverageGate { name: format!("the coverage gate {goal} of {}", self.module) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gate_counts_where_it_can_fail_on_this_modules_coverage() {
        let request = Request::parse(
            "module|g:own
             gate|g:own|org.jacoco:jacoco-maven-plugin:check|true|false
             gate|g:own|org.jacoco:jacoco-maven-plugin:check|false|false
             gate|g:sibling|org.jacoco:jacoco-maven-plugin:check|true|false
             gate|g:all|org.jacoco:jacoco-maven-plugin:check|true|true",
        );
        let gates = Gate::all(&request);
        assert_eq!(gates.iter().map(|gate| gate.module).collect::<Vec<_>>(), ["g:own", "g:all"]);
        assert!(gates[1].trigger().to_string().starts_with("the coverage gate jacoco:check of g:all "));
    }
}
