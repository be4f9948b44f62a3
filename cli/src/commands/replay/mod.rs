//! `ekstazi replay`: what selection would have saved, and missed, over a history.

mod figures;
mod plot;
mod table;

use std::collections::BTreeSet;
use std::process::Command;

use ekstazi_base::Hasher;

use crate::arguments::ReplayArguments;
use crate::git::{Commit, Repository};
use crate::os::exit::{Exit, Failure};
use crate::os::process::shell;
use crate::output::console::{BAD, NEUTRAL, WARNING, print};
use crate::output::phrases::counted;
use crate::output::{json, result_file};
use crate::session::context::Context;
use crate::trial::{self, Checkout, End, Step, StepResult, Trial};
use figures::{Baseline, Figures, Row};

pub fn execute(arguments: &ReplayArguments, context: &Context) -> Result<Exit, Failure> {
    let console = context.console;
    result_file::check("--json", &context.folder.join(&arguments.json))?;
    result_file::check("--plot", &context.folder.join(&arguments.plot))?;
    if arguments.trial.build.ci.since.is_some() {
        return Err(Failure::usage(
            "--since has no effect in a replay, where every test has a record; measure it with `mutate`",
        ));
    }
    let repository = Repository::around(&context.folder)?;
    let commits = repository.history(&arguments.to, arguments.commits)?;
    if commits.len() < 2 {
        return Err(Failure::usage("the history has only one commit; in a shallow clone, run `git fetch --unshallow`"));
    } else if commits.len() < arguments.commits {
        console.warn(&format!("the history has only {}", counted(commits.len(), "commit")));
    }
    let mut identity = Hasher::new("replay");
    identity.part(format!("{:?}", (&commits[0].id, &arguments.against)));
    let trial = Trial::open(&mut identity, repository, &arguments.trial, context)?;
    let mut replay = Replay::new(trial, &arguments.against);

    let (mut baseline, mut rows, mut skipped) = (None, Vec::new(), Vec::new());
    for (commit, number) in commits.iter().zip(1..) {
        let place = format!("{number}/{} {} {}", commits.len(), commit.short_id(), commit.subject);
        console.status(NEUTRAL, "Replaying", &place);
        let builds = match &baseline {
            None => replay.start_from(commit)?.map(|found| baseline = Some(found)),
            Some(baseline) => replay.compare(commit, baseline)?.map(|row| {
                let style = if row.is_missed() { BAD } else { NEUTRAL };
                console.status(style, if row.is_missed() { "Missed" } else { "" }, &table::progress(&row));
                rows.push(row);
            }),
        };
        if builds.is_none() {
            console.status(WARNING, "Skipped", "this commit does not build, or runs no test; -v shows why");
            if console.is_verbose() {
                console.warn(&replay.last_lines(commit));
            }
            skipped.push(commit.clone());
        }
    }
    let Some(baseline) = baseline.filter(|_| !rows.is_empty()) else {
        let output = skipped.last().map(|commit| replay.last_lines(commit)).unwrap_or_default();
        replay.trial.close();
        return Err(Failure::new(format!(
            "fewer than two commits build and run tests; the last skipped commit's output ends with:\n{output}"
        )));
    };
    let figures = Figures::new(baseline, rows, skipped);
    print(&table::render(&figures))?;
    result_file::save(&arguments.json, json::versioned(&figures), console)?;
    result_file::save(&arguments.plot, Ok(plot::render(&figures)), console)?;
    replay.trial.close();
    Ok(trial::exit(figures.totals.commits_with_misses))
}

/// Each command has a clone of its own, so that each compiles what the commit changed, and none sees another's files.
struct Replay<'a> {
    trial: Trial<'a>,
    plain: Checkout,
    selecting: Checkout,
    floor: Checkout,
    others: Vec<(&'a str, Checkout)>,
}

impl<'a> Replay<'a> {
    fn new(trial: Trial<'a>, against: &'a [String]) -> Self {
        let other = |(line, number): (&'a String, u32)| (line.as_str(), trial.checkout(&format!("other-{number}")));
        let others = against.iter().zip(1..).map(other).collect();
        Self {
            plain: trial.checkout("plain"),
            selecting: trial.checkout("ekstazi"),
            floor: trial.checkout("floor"),
            others,
            trial,
        }
    }

    /// Records the first commit that builds. Its first runs pay for downloads and compiling, and are not counted.
    fn start_from(&mut self, commit: &Commit) -> Result<Option<Baseline>, Failure> {
        let (trial, selecting) = (&mut self.trial, &mut self.selecting);
        let first = step(trial, selecting, commit, "ekstazi", trial.running_all(&[])?)?;
        if first.scopes.is_empty() || (first.end != End::Green && first.failures().is_empty()) {
            return Ok(None);
        }
        step(trial, &mut self.plain, commit, "plain", trial.plain())?;
        let plain = step(trial, &mut self.plain, commit, "plain-again", trial.repeating(trial.plain()))?;
        let recording = step(trial, selecting, commit, "ekstazi-again", trial.repeating(trial.running_all(&[])?))?;
        self.time_floor(commit)?;
        self.run_others(commit)?;
        Ok(Some(Baseline::new(commit, &plain, &recording)))
    }

    /// Measures one commit. Returns `None` if it does not build.
    fn compare(&mut self, commit: &Commit, baseline: &Baseline) -> Result<Option<Row>, Failure> {
        let trial = &mut self.trial;
        let plain = step(trial, &mut self.plain, commit, "plain", trial.plain())?;
        let selected = step(trial, &mut self.selecting, commit, "ekstazi", trial.selecting(&[])?)?;
        let mut failures = BTreeSet::new();
        // A plain run does not report which tests failed, so run them all again under ekstazi to find out.
        if !selected.scopes.is_empty() && (plain.end == End::Red || !selected.failures().is_empty()) {
            failures =
                step(trial, &mut self.plain, commit, "failures", trial.running_all(&["--read-only"])?)?.failures();
        }
        let is_broken = plain.end != End::Green && selected.end != End::Green;
        if (is_broken && failures.is_empty()) || (selected.scopes.is_empty() && plain.end == selected.end) {
            return Ok(None);
        }
        let (floor_ms, others) = (self.time_floor(commit)?, self.run_others(commit)?);
        let mut row = Row::new(commit, baseline, &plain, &selected, &others, &failures);
        row.cost.floor_ms = floor_ms;
        Ok(Some(row))
    }

    /// How long the build takes without tests, if it can be run so.
    fn time_floor(&mut self, commit: &Commit) -> Result<Option<u64>, Failure> {
        let Some(command) = self.trial.floor() else { return Ok(None) };
        let floor = step(&mut self.trial, &mut self.floor, commit, "floor", command)?;
        Ok((floor.end == End::Green).then_some(floor.ms))
    }

    fn run_others(&mut self, commit: &Commit) -> Result<Vec<StepResult>, Failure> {
        let run = |((line, checkout), number): (&mut (&str, Checkout), u32)| {
            step(&mut self.trial, checkout, commit, &format!("other-{number}"), shell(line))
        };
        self.others.iter_mut().zip(1..).map(run).collect()
    }

    fn last_lines(&self, commit: &Commit) -> String {
        self.trial.last_lines(&format!("{}-ekstazi", commit.id))
    }
}

fn step(
    trial: &mut Trial,
    checkout: &mut Checkout,
    commit: &Commit,
    name: &str,
    command: Command,
) -> Result<StepResult, Failure> {
    let place = &|checkout: &mut Checkout| checkout.switch_to(&commit.id, None);
    trial.run(checkout, Step { name: format!("{}-{name}", commit.id), command, timeout: None, place })
}
