//! What a record keeps of a pass besides its dependencies: the cases, and the coverage. No fact can skip a test.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::{CaseReport, CaseStatus, Hits, MethodDigest, UnitCoverage};

/// One fact. Many records share one, as they do a dependency. The store holds the variants' positions.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Fact {
    /// All cases of the pass.
    Cases(Vec<CaseGroup>),
    /// The pass has its whole coverage, as the tool with this digest of its name and settings measures it.
    Measured(u64),
    Hits(Share, MethodDigest, #[serde(with = "serde_bytes")] Vec<u8>),
    /// The other units to which the hits of this share may be due. Those of [`Share::Sequel`] must still run with this one.
    Partners(Share, Arc<[String]>),
}

/// The cases of one suite and class.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct CaseGroup {
    suite: String,
    class: String,
    names: Vec<String>,
}

/// Whose hits they are. See [`UnitCoverage`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Share {
    Own,
    /// Own hits in a guard, after another unit had filled the state.
    Sequel,
    Inherited,
    Parallel,
    Outside,
}

impl Fact {
    /// Keeps only the names of cases.
    pub fn of_cases(cases: impl Iterator<Item = CaseReport>) -> Self {
        let mut groups: Vec<CaseGroup> = Vec::new();
        for CaseReport { suite, class, name, .. } in cases {
            match groups.iter_mut().rfind(|group| group.suite == suite && group.class == class) {
                Some(group) => group.names.push(name),
                None => groups.push(CaseGroup { suite, class, names: vec![name] }),
            }
        }
        // A runner may start the cases in another order each time, which must not make a new fact.
        groups.iter_mut().for_each(|group| group.names.sort());
        groups.sort_by(|left, right| (&left.suite, &left.class).cmp(&(&right.suite, &right.class)));
        Self::Cases(groups)
    }

    /// The facts of a unit's coverage. `company` are all units that ran in the same execution.
    pub fn of_coverage(tool: u64, coverage: &UnitCoverage, company: &Arc<[String]>) -> Vec<Self> {
        let UnitCoverage { own, inherited, guards, parallel, neighbours, outside } = coverage;
        let beyond_own = |hits: &'_ Hits| -> Vec<(MethodDigest, Vec<u8>)> {
            let new = hits.iter().filter(|(method, probes)| !own.covers(*method, probes));
            new.map(|(method, probes)| (method, probes.to_vec())).collect()
        };
        let inherited = beyond_own(inherited);
        let filled: BTreeSet<MethodDigest> = inherited.iter().map(|it| it.0).filter(|it| guards.contains(it)).collect();
        let share = |method| if filled.contains(&method) { Share::Sequel } else { Share::Own };
        let mut facts = vec![Self::Measured(tool)];
        facts.extend(own.iter().map(|(method, probes)| Self::Hits(share(method), method, probes.to_vec())));
        for (share, hits, partners) in [
            (Share::Inherited, inherited, None),
            (Share::Parallel, beyond_own(parallel), Some(neighbours.iter().cloned().collect())),
            (Share::Outside, beyond_own(outside), Some(company.clone())),
        ] {
            facts.extend(partners.filter(|_| !hits.is_empty()).map(|units| Self::Partners(share, units)));
            facts.extend(hits.into_iter().map(|(method, probes)| Self::Hits(share, method, probes)));
        }
        facts
    }

    /// The cases, each skipped for this reason.
    pub fn cases(&self, why: &str) -> Option<Vec<CaseReport>> {
        let Self::Cases(groups) = self else { return None };
        let case = |group: &CaseGroup, name: &str| CaseReport {
            suite: group.suite.clone(),
            ..CaseReport::new(&group.class, name, CaseStatus::Skipped { why: why.to_owned() })
        };
        Some(groups.iter().flat_map(|group| group.names.iter().map(|name| case(group, name))).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use ekstazi_base::paths_in;

    use super::*;
    use crate::model::Scope;
    use crate::store::{Bundle, ObjectName, Store};

    /// A fact of each kind and of each share.
    fn sample() -> Vec<Fact> {
        let hits = |method| Hits::from_iter([(method, &[0b101][..])]);
        let coverage = UnitCoverage {
            own: [(1, &[1][..]), (2, &[1][..])].into_iter().collect(),
            inherited: hits(2),
            guards: [2].into(),
            parallel: hits(3),
            neighbours: ["Till".to_owned()].into(),
            outside: hits(4),
        };
        let cases = Fact::of_cases([CaseReport::new("Shop", "sells", CaseStatus::Passed)].into_iter());
        [vec![cases], Fact::of_coverage(7, &coverage, &["Shop".to_owned()].into())].concat()
    }

    #[test]
    fn format_3_keeps_the_facts_of_a_pass() {
        let (formats, scope) =
            (Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata/formats"), Scope::new("jvm", "app", "test"));
        let file = paths_in(&formats.join("remote-3")).next().unwrap();
        let name = ObjectName::parse(file.file_name().unwrap().to_str().unwrap()).unwrap();
        let mut bundle = Bundle::decode(&name, &std::fs::read(&file).unwrap()).unwrap();
        for records in
            [Store::at(formats.join("store-3")).records(&scope).unwrap(), bundle.scopes.remove(&scope).unwrap()]
        {
            let facts = records.units["Shop"].records[0].facts.iter().map(|at| records.facts[at].clone());
            assert_eq!(Vec::from_iter(facts), sample());
        }
    }
}
