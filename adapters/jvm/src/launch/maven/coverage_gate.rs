//! Coverage gates: the goals that fail a build whose coverage is too low.

use crate::launch::request::Request;
use crate::record::Gate;

/// The gates that can fail the build on this execution's coverage, each with the module that it runs in.
pub fn all(request: &Request) -> impl Iterator<Item = (&str, Gate)> {
    let gates = request.all("gate").filter(|&[module, _, halts, aggregates]| {
        halts == "true" && (aggregates == "true" || request.one("module") == Some(module))
    });
    gates.map(|[module, goal, ..]| {
        let goal = goal.split_once(':').map_or(goal, |(_, goal)| goal).replace("-maven-plugin", "");
        (module, Gate { name: format!("{goal} of {module}"), is_jacoco: goal == "jacoco:check" })
    })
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
             gate|g:all|org.openclover:clover-maven-plugin:check|true|true",
        );
        let gates = Vec::from_iter(all(&request).map(|(_, gate)| (gate.name, gate.is_jacoco)));
        assert_eq!(gates, [("jacoco:check of g:own".into(), true), ("clover:check of g:all".into(), false)]);
    }
}
