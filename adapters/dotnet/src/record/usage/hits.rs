//! Tells whose each of coverlet's hits is. The recorder logs a point for the context that reached it, as it does a method.

use ekstazi_core::model::{Hits, UnitCoverage};
use rustc_hash::{FxHashMap, FxHashSet};

use super::closure::Closure;
use super::{Consumer, Usage};
use crate::record::coverlet::Points;
use crate::record::log::{ContextId, ContextKind, GLOBAL};

/// Finds the coverage of the units of one process.
pub struct HitFinder<'a> {
    usage: &'a Usage<'a>,
    points: &'a Points,
    /// What each consumer hit itself, and what was hit with no context while it was open.
    hits: FxHashMap<Consumer, [Hits; 2]>,
}

impl<'a> HitFinder<'a> {
    pub fn new(usage: &'a Usage<'a>, points: &'a Points) -> Self {
        let mut hits = FxHashMap::default();
        for (id, context) in usage.log.contexts.iter().enumerate() {
            let both = [&context.points, &context.ambient_points].map(|it| points.hits(it.iter().copied()));
            hits.insert(Consumer::Context(id), both);
        }
        for (&builder, all) in &usage.log.built_points {
            let methods = FxHashSet::from_iter(usage.code_of(Consumer::StateBuilder(builder)).into_iter().flatten());
            let reached = all.iter().copied().filter(|&point| methods.contains(&points.owner(point)));
            hits.insert(Consumer::StateBuilder(builder), [points.hits(reached), Hits::default()]);
        }
        Self { usage, points, hits }
    }

    pub fn of(&self, unit: &str, closure: &Closure) -> UnitCoverage {
        let (contexts, mut coverage) = (&self.usage.log.contexts, UnitCoverage::default());
        for &id in &closure.own {
            let ([own, ambient], beside) = (&self.hits[&Consumer::Context(id)], self.beside(id, unit));
            coverage.own.extend(own.iter());
            match beside.is_empty() || ambient.is_empty() {
                true => coverage.own.extend(ambient.iter()),
                false => {
                    coverage.parallel.extend(ambient.iter());
                    coverage.neighbours.extend(beside.into_iter().map(String::from));
                }
            }
        }
        coverage.outside.extend(self.hits[&Consumer::Context(GLOBAL)].iter().flat_map(Hits::iter));
        let is_own = |it: &&Consumer| matches!(it, Consumer::Context(id) if *id == GLOBAL || closure.own.contains(id));
        for consumer in closure.consumers.iter().chain(&closure.partly_inherited).filter(|it| !is_own(it)) {
            // Discovery comes before any test is left out, so each run repeats it.
            let is_discovery = matches!(consumer, Consumer::Context(id) if contexts[*id].kind == ContextKind::Type);
            let share = if is_discovery { &mut coverage.outside } else { &mut coverage.inherited };
            share.extend(self.hits.get(consumer).into_iter().flatten().flat_map(Hits::iter));
        }
        let needed = FxHashSet::from_iter(closure.methods.all.iter().map(|&it| self.points.digest_of(it)));
        coverage.inherited = coverage.inherited.iter().filter(|(method, _)| needed.contains(method)).collect();
        coverage.outside = coverage.outside.iter().filter(|(method, _)| needed.contains(method)).collect();

        let ran = FxHashSet::from_iter(closure.own.iter().flat_map(|&id| &contexts[id].code).copied());
        let builders = self.usage.state.builders.iter().map(|it| it.method).filter(|it| ran.contains(it));
        coverage.guards = builders.map(|method| self.points.digest_of(method)).collect();
        self.points.add_stamps(&mut coverage.own, ran.into_iter());
        coverage
    }

    /// The other units that were open at some time with this context.
    fn beside(&self, id: ContextId, unit: &str) -> Vec<&'a str> {
        let contexts = &self.usage.log.contexts;
        let others = contexts.iter().filter(|it| it.kind == ContextKind::Unit && it.name != unit);
        others.filter(|it| it.overlaps(&contexts[id])).map(|it| it.name.as_str()).collect()
    }
}
