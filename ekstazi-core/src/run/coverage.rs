//! Keeps a build's coverage whole although tests are skipped: their recorded hits are carried into this run's data.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ekstazi_base::Checksum;

use super::{Choice, Execution, TestResults};
use crate::model::{CoverageGate, Hits, MethodDigest, Mode, UnitReport};
use crate::select::coverage::{self, CARRIED, OWN};
use crate::store::{Fact, IdSet, Share};

/// A coverage tool that measures an execution, and whose data the adapter can add to.
pub struct Measurement<'a> {
    /// The tool's name, with any setting that changes what a test covers and is no global input.
    pub tool: &'a str,
    /// Whether a method with this digest exists in the code that is about to run.
    pub exists: &'a dyn Fn(MethodDigest) -> bool,
    /// Whether the build fails if the coverage is too low.
    pub has_gate: bool,
}

/// For a unit that ran, the skipped units that must run with it next time.
pub(super) type Pairs = BTreeMap<String, BTreeSet<String>>;

/// The recorded coverage that stands in for an execution's skipped units.
pub(super) struct Carrying {
    tool: u64,
    passes: BTreeMap<String, IdSet>,
}

impl Choice<'_> {
    /// Says that the build measures coverage, and selects the units whose recorded coverage cannot stand in for a run.
    /// A gate also needs the units of other shards, and those that a budget would defer.
    pub fn carry_coverage(&mut self, measurement: &Measurement) {
        let execution = &mut self.execution;
        let (run, tool) = (execution.run, Checksum::of(measurement.tool).short());
        let plan = coverage::plan(&execution.report.units, &execution.last_passes, tool, measurement.exists);
        execution.carrying = Some(Carrying { tool, passes: plan.carried });
        if run.coverage_gate() == CoverageGate::Ignore {
            return;
        }
        let may_wait = |unit: &&UnitReport| !measurement.has_gate && (unit.is_elsewhere() || unit.is_deferred());
        let mut needed = plan.needed;
        let waiting = execution.report.units.iter().filter(may_wait).filter(|it| needed.remove(&it.name).is_some());
        if let count @ 1.. = waiting.filter(|unit| unit.is_elsewhere()).count() {
            let note = format!(
                "its coverage lacks the tests that other shards run ({count}); merge the shards' data for a report"
            );
            execution.report.notes.push(note);
        }
        execution.select(|unit| needed.get(unit).cloned());
        execution.admission.deadline.take_if(|_| measurement.has_gate);
    }
}

impl Execution<'_> {
    /// The hits to add to the coverage tool's data.
    pub fn carried_hits(&self) -> Hits {
        self.carried().flat_map(|(_, pass)| self.last_passes.hits(pass, CARRIED)).collect()
    }

    /// Whether the coverage will be that of a full run, as far as the choice goes.
    pub fn has_whole_coverage(&self) -> bool {
        self.carrying.is_some() && self.admission.deadline.is_none() && self.uncarried().next().is_none()
    }

    /// The facts of a unit's coverage, for its record.
    pub(super) fn coverage_facts(
        &self,
        unit: &str,
        results: &TestResults,
        company: &Arc<[String]>,
        pairs: &Pairs,
    ) -> Vec<Fact> {
        let measured = self.carrying.as_ref().zip(results.hits.get(unit)).filter(|_| results.hits_are_lost.is_none());
        let mut facts =
            measured.map(|(carrying, hits)| Fact::of_coverage(carrying.tool, hits, company)).unwrap_or_default();
        facts.extend(pairs.get(unit).map(|others| Fact::Partners(Share::Sequel, others.iter().cloned().collect())));
        facts
    }

    /// Finds the units that have become the second user of a guard whose first was skipped. In a full run one of the two would
    /// have found the state filled, and no record shows the branch that it takes then.
    pub(super) fn unpaired(&self, results: &TestResults) -> Pairs {
        let mut users: BTreeMap<MethodDigest, Vec<&String>> = BTreeMap::new();
        for (unit, coverage) in &results.hits {
            coverage.guards.iter().for_each(|guard| users.entry(*guard).or_default().push(unit));
        }
        let was_user = |unit: &str, guard| {
            let passes = self.last_passes.units.get(unit).into_iter();
            passes.flat_map(|past| self.last_passes.hits(&past.latest, CARRIED)).any(|(method, _)| method == guard)
        };
        users.retain(|guard, units| matches!(units[..], [unit] if !was_user(unit, *guard)));
        for (unit, pass) in self.carried() {
            let own = self.last_passes.hits(pass, OWN).filter(|(method, _)| users.contains_key(method));
            Vec::from_iter(own).into_iter().for_each(|(guard, _)| users.entry(guard).or_default().push(unit));
        }
        let mut pairs = Pairs::new();
        for units in users.values().filter(|units| units.len() == 2) {
            pairs.entry(units[0].clone()).or_default().insert(units[1].clone());
        }
        pairs
    }

    /// Tells the user if the coverage is not whole, or could not be kept. Call it once the outcomes are set.
    pub(super) fn report_coverage(&self, results: &TestResults, pairs: &Pairs) {
        if self.carrying.is_none() || self.run.options.alone.is_some() || self.run.options.mode == Mode::DryRun {
            return;
        }
        let scope = &self.report.scope;
        let deferred = self.report.units.iter().filter(|unit| unit.selected && unit.is_deferred());
        let lacking = self.uncarried().filter(|unit| !unit.is_elsewhere()).chain(deferred).count();
        if let Some(why) = &results.hits_are_lost {
            self.run.warn(format!("{why}; the tests of {scope} run again in each build that measures their coverage"));
        } else if lacking > 0 {
            self.run
                .warn(format!("the coverage of {scope} is partial: it lacks the tests that did not run ({lacking})"));
        } else if let count @ 1.. = self.count_orphans(results) + pairs.len() {
            self.run.warn(format!(
                "the coverage of {scope} may be too low: some skipped tests ({count}) share state with those that ran\n\
                 they run in the next build"
            ));
        }
    }

    /// How many skipped units inherited hits which were expected of a unit that ran, and did not come.
    fn count_orphans(&self, results: &TestResults) -> usize {
        // What another shard's or a failed unit covered is not known.
        if self.uncarried().next().is_some() || self.selected().iter().any(|it| !results.hits.contains_key(&it.name)) {
            return 0;
        }
        let mut all = self.carried_hits();
        all.extend(results.hits.values().flat_map(|it| [&it.own, &it.parallel, &it.outside]).flat_map(Hits::iter));
        let lacks = |pass: &&IdSet| self.last_passes.hits(pass, &[Share::Inherited]).any(|it| !all.covers(it.0, it.1));
        self.carried().map(|(_, pass)| pass).filter(lacks).count()
    }

    fn carried(&self) -> impl Iterator<Item = (&String, &IdSet)> {
        let skipped = self.report.units.iter().filter(|unit| !unit.selected);
        skipped.filter_map(|unit| self.carrying.as_ref()?.passes.get_key_value(&unit.name))
    }

    fn uncarried(&self) -> impl Iterator<Item = &UnitReport> {
        let is_carried =
            |unit: &UnitReport| self.carrying.as_ref().is_some_and(|it| it.passes.contains_key(&unit.name));
        self.report.units.iter().filter(move |unit| !unit.selected && !is_carried(unit))
    }
}
