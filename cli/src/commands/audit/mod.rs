//! `ekstazi audit`: records a suite as usual, then runs some of its tests alone, and compares the records.

mod findings;
mod recordings;
mod table;

use std::collections::BTreeMap;

use ekstazi_core::config::NamePatterns;
use ekstazi_core::model::{Outcome, Scope, ScopeReport};

use self::findings::{Findings, Verdict};
use self::recordings::{Recorder, Recording};
use crate::arguments::AuditArguments;
use crate::os::exit::{Exit, Failure};
use crate::output::console::{NEUTRAL, print_lines};
use crate::output::phrases::{counted, short};
use crate::output::{json, result_file};
use crate::session::build::Build;
use crate::session::context::Context;

/// How many more runs alone must use a key that a record lacks. A toss of a coin passes them once in 64 times.
const CONFIRMATIONS: usize = 6;

pub fn execute(arguments: &AuditArguments, context: &Context) -> Result<Exit, Failure> {
    let (flags, console) = (&arguments.build, context.console);
    let ci = &flags.ci;
    let selects = flags.budget.is_some() || ci.shard.is_some() || ci.plan.is_some() || ci.since.is_some();
    if selects || flags.read_only || ci.remote.is_some() {
        return Err(Failure::usage(
            "`audit` runs all tests against a temporary store; leave out --budget, --shard, --plan, --since, --read-only and --remote",
        ));
    }
    let only = NamePatterns::new(arguments.only.clone()).map_err(Failure::usage)?;
    arguments.json.iter().try_for_each(|file| result_file::check("--json", &context.folder.join(file)))?;
    let build = Build::new(flags, context)?;
    let recorder = Recorder::new(&build)?;

    console.status(NEUTRAL, "Recording", "all tests together");
    let together = recorder.together()?;
    let candidates = candidates(&together.reports, &only);
    if candidates.is_empty() {
        return Err(Failure::new(format!(
            "no test passed beside another and was recorded, so there is nothing to compare\n{}",
            recorder.last_lines()
        )));
    }
    let failed = together.reports.iter().flat_map(ScopeReport::tests).filter(|it| it.outcome == Some(Outcome::Failed));
    if let count @ 1.. = failed.count() {
        console.warn(&format!("{} failed, so the build may not have come to all the others", counted(count, "test")));
    }
    let mut findings = Findings::new(candidates.len());
    let sample = fastrand::Rng::with_seed(arguments.seed).choose_multiple(candidates, arguments.sample);
    let rounds = rounds(sample);
    for (round, number) in rounds.iter().zip(1..) {
        let what = if let [(_, unit)] = &round[..] { short(unit).to_owned() } else { counted(round.len(), "test") };
        console.status(NEUTRAL, "Recording", &format!("{what} alone, {number} of {}", rounds.len()));
        compare(round, &together, &recorder, &mut findings)?;
    }

    print_lines(&table::lines(&findings, console.is_verbose()))?;
    if let Some(file) = &arguments.json {
        result_file::save(file, json::versioned(&findings), console)?;
    }
    match findings.totals() {
        totals if totals.tests == 0 => {
            Err(Failure::new(format!("no test could be compared\n{}", recorder.last_lines())))
        }
        totals if totals.lacking > 0 => Ok(Exit::FAILURE),
        _ => Ok(Exit::SUCCESS),
    }
}

/// The units that passed in a scope with other tests.
fn candidates(reports: &[ScopeReport], only: &NamePatterns) -> Vec<(Scope, String)> {
    let mut found = Vec::new();
    for report in reports.iter().filter(|report| report.tests().count() > 1) {
        let passed = report.tests().filter(|unit| matches!(unit.outcome, Some(Outcome::Passed { .. })));
        let wanted = passed.filter(|unit| only.texts().is_empty() || only.matches_unit(&unit.name));
        found.extend(wanted.map(|unit| (report.scope.clone(), unit.name.clone())));
    }
    found.sort();
    found.dedup();
    found
}

/// Each scope has its own processes, so one build can run a unit of every scope alone.
fn rounds(mut sample: Vec<(Scope, String)>) -> Vec<Vec<(Scope, String)>> {
    sample.sort();
    let (mut rounds, mut taken) = (Vec::<Vec<_>>::new(), BTreeMap::<Scope, usize>::new());
    for (scope, unit) in sample {
        let round = taken.entry(scope.clone()).or_default();
        rounds.resize(rounds.len().max(*round + 1), Vec::new());
        rounds[*round].push((scope, unit));
        *round += 1;
    }
    rounds
}

/// A test may use something by chance, as when a library goes through a set whose order differs in each process. So what
/// a record lacks counts only if every one of several runs alone uses it.
fn compare(
    round: &[(Scope, String)],
    together: &Recording,
    recorder: &Recorder,
    findings: &mut Findings,
) -> Result<(), Failure> {
    let alone = recorder.alone(round)?;
    let mut verdicts: Vec<Verdict> =
        round.iter().map(|(scope, unit)| Verdict::of(scope, unit, together, &alone)).collect();
    for _ in 0..CONFIRMATIONS {
        // One test with a key is enough to show that it is no chance.
        let doubtful = round.iter().zip(&verdicts).filter(|(_, it)| it.lacking().any(|key| !findings.lacks(key)));
        let doubtful: Vec<(Scope, String)> = doubtful.map(|(test, _)| test.clone()).collect();
        if doubtful.is_empty() {
            break;
        }
        let again = recorder.alone(&doubtful)?;
        for (verdict, (scope, unit)) in verdicts.iter_mut().zip(round).filter(|(_, test)| doubtful.contains(test)) {
            verdict.confirm(&Verdict::of(scope, unit, together, &again));
        }
    }
    // A test that fails alone may end the build before it has come to the other scopes.
    let was_cut_short = verdicts.iter().any(|verdict| matches!(verdict, Verdict::FailsAlone));
    let mut unreached = Vec::new();
    for ((scope, unit), verdict) in round.iter().zip(verdicts) {
        match verdict {
            Verdict::NotCompared { .. } if was_cut_short => unreached.push((scope.clone(), unit.clone())),
            verdict => findings.add(scope, unit, verdict),
        }
    }
    if unreached.is_empty() { Ok(()) } else { compare(&unreached, together, recorder, findings) }
}
