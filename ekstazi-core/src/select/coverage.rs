//! Decides whose recorded coverage can stand in for a run. `docs/design/coverage.md` gives the reasons for each rule.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::last_passes::LastPasses;
use crate::model::{Hits, MethodDigest, Reason, UnitReport};
use crate::store::{Fact, IdSet, Share};

/// The hits that a unit would produce again by itself.
pub(crate) const OWN: &[Share] = &[Share::Own, Share::Sequel];
/// The hits that go into a report for a skipped unit. Those that it inherited come from the unit that produced them.
pub(crate) const CARRIED: &[Share] = &[Share::Own, Share::Sequel, Share::Parallel, Share::Outside];

/// What becomes of the units that are not selected.
#[derive(Default)]
pub(crate) struct Plan {
    /// The pass whose coverage stands in for each unit.
    pub carried: BTreeMap<String, IdSet>,
    /// The units that must run for the coverage to be that of a full run.
    pub needed: BTreeMap<String, Reason>,
}

/// `tool` identifies the coverage tool, and `exists` tells which methods still have the same code and probes.
pub(crate) fn plan(units: &[UnitReport], last: &LastPasses, tool: u64, exists: &dyn Fn(MethodDigest) -> bool) -> Plan {
    let mut plan = Plan::default();
    let is_valid: Vec<bool> =
        last.facts.iter().map(|fact| !matches!(fact, Fact::Hits(_, method, _) if !exists(*method))).collect();
    for unit in units.iter().filter(|unit| !unit.selected) {
        let matching = last.units.get(&unit.name).into_iter().flat_map(|past| &past.matching);
        let measured: Vec<&IdSet> =
            matching.filter(|pass| last.facts_of(pass).any(|fact| *fact == Fact::Measured(tool))).collect();
        match measured.iter().find(|pass| pass.iter().all(|at| is_valid[at])) {
            Some(&pass) => _ = plan.carried.insert(unit.name.clone(), pass.clone()),
            None if measured.is_empty() => plan.need(&unit.name, "no pass of it has its coverage"),
            None => plan.need(&unit.name, "the coverage probes have moved in code that it runs"),
        }
    }
    plan.add_pairs(last);
    plan.check_shared_hits(units, last);
    plan.add_fillers(units, last);
    plan
}

impl Plan {
    fn need(&mut self, unit: &str, why: &str) {
        self.carried.remove(unit);
        self.needed.insert(unit.to_owned(), Reason::Forced { why: why.to_owned() });
    }

    /// Runs both units of each pair that filled the same state, each without the other.
    fn add_pairs(&mut self, last: &LastPasses) {
        let facts = self.carried.iter().flat_map(|(unit, pass)| last.facts_of(pass).map(move |fact| (unit, fact)));
        let pairs = facts.flat_map(|(unit, fact)| match fact {
            Fact::Partners(Share::Sequel, partners) => Vec::from_iter(partners.iter().chain([unit]).cloned()),
            _ => Vec::new(),
        });
        for unit in Vec::from_iter(pairs.filter(|unit| self.carried.contains_key(unit))) {
            self.need(&unit, "it has not yet been measured together with a test that uses the same shared state");
        }
    }

    /// Runs each unit with hits that may have been due to a test which is now edited or gone.
    fn check_shared_hits(&mut self, units: &[UnitReport], last: &LastPasses) {
        let listed: FxHashSet<&str> = units.iter().map(|unit| unit.name.as_str()).collect();
        let is_edited = |unit: &str| last.units.get(unit).is_some_and(|past| past.is_edited);
        // A test that runs again, with its own code as it was, is expected to start the same shared work.
        let lasting = last.units.iter().filter(|(_, past)| !past.is_edited);
        let lasting = Vec::from_iter(lasting.map(|(unit, past)| self.carried.get(unit).unwrap_or(&past.latest)));
        let own: Hits = lasting.iter().flat_map(|pass| last.hits(pass, OWN)).collect();
        let all: Hits = lasting.iter().flat_map(|pass| last.hits(pass, CARRIED)).collect();
        let is_in_doubt = |pass: &IdSet| {
            let lacks = |share, known: &Hits| last.hits(pass, &[share]).any(|(it, probes)| !known.covers(it, probes));
            let lost_partner = |fact: &Fact| match fact {
                Fact::Partners(share @ (Share::Parallel | Share::Outside), partners) => {
                    let is_lost = |it: &String| !listed.contains(&**it) || (*share == Share::Parallel && is_edited(it));
                    partners.iter().any(is_lost) && lacks(*share, &own)
                }
                _ => false,
            };
            lacks(Share::Inherited, &all) || last.facts_of(pass).any(lost_partner)
        };
        let doubtful = self.carried.iter().filter(|(_, pass)| is_in_doubt(pass)).map(|(unit, _)| unit.clone());
        for unit in Vec::from_iter(doubtful) {
            self.need(&unit, "it shares covered code with a test that has changed or is gone");
        }
    }

    /// Some branch of a guard may be taken only by the second test that comes to it. Where a running test was that second
    /// one, the first runs too.
    fn add_fillers(&mut self, units: &[UnitReport], last: &LastPasses) {
        let carried: Hits = self.carried.values().flat_map(|pass| last.hits(pass, CARRIED)).collect();
        let running = units.iter().filter(|unit| unit.selected || self.needed.contains_key(&unit.name));
        let running =
            Vec::from_iter(running.filter_map(|unit| Some((&unit.name, &last.units.get(&unit.name)?.latest))));
        let mut fillers: BTreeMap<String, &String> = BTreeMap::new();
        for &(unit, pass) in &running {
            let inherited: Hits = last.hits(pass, &[Share::Inherited]).collect();
            for (guard, _) in last.hits(pass, &[Share::Sequel]).filter(|(it, probes)| !carried.covers(*it, probes)) {
                let fills = |other: &IdSet| {
                    let own: Hits = last.hits(other, OWN).filter(|(method, _)| *method == guard).collect();
                    own.covers(guard, inherited.of(guard))
                };
                let mut company = running.iter().filter(|(other, _)| *other != unit).map(|(_, pass)| *pass);
                if !company.any(fills) && !fillers.keys().any(|filler| fills(&self.carried[filler])) {
                    fillers.extend(self.carried.iter().find(|(_, pass)| fills(pass)).map(|(it, _)| (it.clone(), unit)));
                }
            }
        }
        for (filler, by) in fillers {
            self.carried.remove(&filler);
            self.needed.insert(filler, Reason::Needed { by: by.clone() });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::select::last_passes::Past;

    const TOOL: u64 = 7;

    fn hits(share: Share, method: MethodDigest, probes: u8) -> Fact {
        Fact::Hits(share, method, vec![probes])
    }

    /// The units that must run besides the selected ones. A name starts with `+` if the unit is selected, and with `!` if
    /// it is edited too. Method 9 no longer exists.
    fn needed(units: &[(&str, &[Fact])]) -> String {
        let (mut last, mut reports) = (LastPasses::default(), Vec::new());
        for (name, facts) in units {
            let (unit, first) = (name.trim_start_matches(['+', '!']), last.facts.len());
            last.facts.extend(facts.iter().cloned().chain(facts.first().map(|_| Fact::Measured(TOOL))));
            let latest: IdSet = (first..last.facts.len()).collect();
            let matching = Vec::from_iter((unit == *name).then(|| latest.clone()));
            last.units.insert(unit.to_owned(), Past { matching, latest, is_edited: name.starts_with('!') });
            reports.push(UnitReport::new(unit.to_owned(), if unit == *name { Reason::Unchanged } else { Reason::New }));
        }
        Vec::from_iter(plan(&reports, &last, TOOL, &|method| method != 9).needed.into_keys()).join(" ")
    }

    #[test]
    fn a_pass_stands_in_only_if_it_has_coverage_whose_probes_are_still_there() {
        assert_eq!(needed(&[("A", &[hits(Share::Own, 1, 1)]), ("B", &[]), ("C", &[hits(Share::Own, 9, 1)])]), "B C");
    }

    #[test]
    fn an_heir_runs_once_nobody_else_is_sure_to_do_the_shared_work() {
        let (filler, heir) = ([hits(Share::Own, 1, 0b11)], [hits(Share::Inherited, 1, 0b01)]);
        assert_eq!(needed(&[("First", &filler), ("Heir", &heir)]), "");
        assert_eq!(needed(&[("+First", &filler), ("Heir", &heir)]), "");
        assert_eq!(needed(&[("!First", &filler), ("Heir", &heir)]), "Heir");
        assert_eq!(needed(&[("Heir", &heir)]), "Heir");
        assert_eq!(needed(&[("!First", &filler), ("Heir", &heir), ("Other", &filler)]), "");
    }

    #[test]
    fn hits_of_a_shared_time_do_not_outlive_a_test_that_they_may_be_due_to() {
        let shared = |share| [hits(share, 1, 1), Fact::Partners(share, ["Other".to_owned()].into())];
        let (parallel, outside, idle) = (shared(Share::Parallel), shared(Share::Outside), [hits(Share::Own, 2, 1)]);
        assert_eq!(needed(&[("A", &parallel), ("B", &outside), ("Other", &idle)]), "");
        assert_eq!(needed(&[("A", &parallel), ("B", &outside), ("!Other", &idle)]), "A");
        assert_eq!(needed(&[("A", &parallel), ("B", &outside)]), "A B");
        assert_eq!(needed(&[("A", &parallel), ("B", &outside), ("C", &[hits(Share::Own, 1, 1)])]), "");
    }

    #[test]
    fn two_tests_that_each_filled_a_cache_alone_run_together() {
        let (old, new) = (
            [hits(Share::Own, 1, 1)],
            [hits(Share::Own, 1, 1), Fact::Partners(Share::Sequel, ["Old".to_owned()].into())],
        );
        assert_eq!(needed(&[("Old", &old), ("New", &new), ("Idle", &[hits(Share::Own, 2, 1)])]), "New Old");
    }

    #[test]
    fn a_test_that_alone_found_a_cache_filled_brings_the_one_that_filled_it() {
        let second = [hits(Share::Sequel, 1, 0b10), hits(Share::Inherited, 1, 0b01)];
        assert_eq!(needed(&[("First", &[hits(Share::Own, 1, 0b01)]), ("+Second", &second)]), "First");
        assert_eq!(needed(&[("First", &[hits(Share::Own, 1, 0b11)]), ("+Second", &second)]), "");
        assert_eq!(needed(&[("First", &[hits(Share::Own, 1, 0b01)]), ("Second", &second)]), "");
    }
}
