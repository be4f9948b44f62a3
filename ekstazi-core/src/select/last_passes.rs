//! What the records know of each listed unit's earlier passes: their cases and their coverage.

use rustc_hash::FxHashMap;

use crate::model::{CaseReport, MethodDigest};
use crate::store::{Fact, IdSet, Share};

/// The facts that one execution needs after its choice.
#[derive(Default)]
pub(crate) struct LastPasses {
    pub facts: Vec<Fact>,
    pub units: FxHashMap<String, Past>,
}

/// One unit's passes, each as positions among the facts.
#[derive(Default)]
pub(crate) struct Past {
    /// Those whose dependencies are all unchanged, the newest first.
    pub matching: Vec<IdSet>,
    pub latest: IdSet,
    /// Whether the unit has failed or its own code has changed, so that it may now do something else altogether.
    pub is_edited: bool,
}

impl LastPasses {
    pub fn facts_of<'a>(&'a self, pass: &'a IdSet) -> impl Iterator<Item = &'a Fact> {
        pass.iter().map(|at| &self.facts[at])
    }

    /// The hits of a pass that have one of these shares.
    pub fn hits<'a>(&'a self, pass: &'a IdSet, shares: &'a [Share]) -> impl Iterator<Item = (MethodDigest, &'a [u8])> {
        self.facts_of(pass).filter_map(|fact| match fact {
            Fact::Hits(share, method, probes) if shares.contains(share) => Some((*method, probes.as_slice())),
            _ => None,
        })
    }

    /// The cases of a unit's most fitting pass that kept any, each skipped for this reason.
    pub fn cases(&self, unit: &str, why: &str) -> Vec<CaseReport> {
        let passes = self.units.get(unit).into_iter().flat_map(|past| past.matching.iter().chain([&past.latest]));
        passes.flat_map(|pass| self.facts_of(pass)).find_map(|fact| fact.cases(why)).unwrap_or_default()
    }
}
