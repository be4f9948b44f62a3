//! Coverage gates, which judge all the tests of a build together.

use super::facts::Facts;

/// A planned check of coverage that counts on an execution's tests.
pub struct Gate<'a> {
    /// The module that it runs in.
    pub module: &'a str,
    goal: &'a str,
}

impl<'a> Gate<'a> {
    /// The gates that can fail the build for want of this execution's tests.
    pub fn all(facts: &'a Facts) -> Vec<Self> {
        let gates = facts.all("gate").filter(|&[module, _, halts, aggregates]| {
            halts == "true" && (aggregates == "true" || facts.one("module") == Some(module))
        });
        gates.map(|[module, goal, ..]| Self { module, goal }).collect()
    }

    /// Why nothing is skipped, and how to change that.
    pub fn reason(&self) -> String {
        let goal = self.goal.split_once(':').map_or(self.goal, |(_, goal)| goal).replace("-maven-plugin", "");
        format!(
            "the coverage gate {goal} of {} needs every test; skip the gate, or set coverage-gate = \"ignore\" in ekstazi.toml",
            self.module
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gate_counts_where_it_can_fail_on_this_modules_coverage() {
        let facts = Facts::parse(
            "module|g:own
             gate|g:own|org.jacoco:jacoco-maven-plugin:check|true|false
             gate|g:own|org.jacoco:jacoco-maven-plugin:check|false|false
             gate|g:sibling|org.jacoco:jacoco-maven-plugin:check|true|false
             gate|g:all|org.jacoco:jacoco-maven-plugin:check|true|true",
        );
        let gates = Gate::all(&facts);
        assert_eq!(gates.iter().map(|gate| gate.module).collect::<Vec<_>>(), ["g:own", "g:all"]);
        assert!(gates[1].reason().starts_with("the coverage gate jacoco:check of g:all "));
    }
}
