//! `ekstazi mutate`: whether selection finds injected faults, and how soon.

mod by_diff;
mod faults;
mod figures;
mod mutants;
mod table;

use std::collections::BTreeSet;
use std::process::Command;
use std::time::Duration;

use ekstazi_base::Hasher;
use ekstazi_core::config::{PathPatterns, Reading};

use crate::arguments::MutateArguments;
use crate::git::{Commit, Repository};
use crate::os::exit::{Exit, Failure};
use crate::output::console::{BAD, NEUTRAL, print};
use crate::output::phrases::counted;
use crate::output::{json, result_file};
use crate::session::context::Context;
use crate::trial::{self, Checkout, End, Step, StepResult, Test, Trial};
use by_diff::ByDiff;
use figures::{Figures, Row, Suite, Verdict};
use mutants::Mutant;

/// Added to the time limit, so that a short suite's normal variation does not count as a hang.
const SLACK_MS: u64 = 10_000;

pub fn execute(arguments: &MutateArguments, context: &Context) -> Result<Exit, Failure> {
    let console = context.console;
    result_file::check("--json", &context.folder.join(&arguments.json))?;
    let only = PathPatterns::new(arguments.only.clone()).map_err(|error| Failure::usage(format!("--only: {error}")))?;
    let only = only.read_in(&context.folder, Reading::Wide);
    let repository = Repository::around(&context.folder)?;
    let commit = repository.history("HEAD", 1)?.remove(0);
    if repository.has_uncommitted_changes()? {
        console.warn("the mutants are made from HEAD, without your uncommitted changes");
    }
    let mut identity = Hasher::new("mutate");
    identity.part(format!("{:?}", (&commit.id, arguments.seed, &arguments.only)));
    let trial = Trial::open(&mut identity, repository, &arguments.trial, context)?;
    let mut mutation = Mutation { checkout: trial.checkout("ekstazi"), trial, commit, timeout: None };

    mutation.checkout.switch_to(&mutation.commit.id, None)?;
    let only = Some(&only).filter(|_| !arguments.only.is_empty());
    let mutants = mutants::draw(&mutation.checkout.working_folder(), only, arguments.mutants, arguments.seed)?;
    if mutants.is_empty() {
        mutation.trial.close();
        return Err(Failure::usage(
            "no committed Java, C# or Rust source has a place for a fault; name some with --only",
        ));
    } else if mutants.len() < arguments.mutants {
        console.warn(&format!("the sources have places for only {}", counted(mutants.len(), "fault")));
    }
    console.status(NEUTRAL, "Recording", &format!("{} {}", mutation.commit.short_id(), mutation.commit.subject));
    let Some(suite) = mutation.record()? else {
        let output = mutation.trial.last_lines("recording");
        mutation.trial.close();
        return Err(Failure::new(format!(
            "even without an injected fault, the command does not build or runs no test:\n{output}"
        )));
    };
    if !suite.failing.is_empty() {
        console.warn(&format!(
            "{} failed without an injected fault, and will be ignored",
            counted(suite.failing.len(), "test")
        ));
    }

    let (count, mut rows) = (mutants.len(), Vec::new());
    for (mutant, number) in mutants.into_iter().zip(1..) {
        console.status(NEUTRAL, "Mutant", &format!("{number}/{count} {}", table::place(&mutant)));
        let row = mutation.test_mutant(mutant, number, &suite)?;
        let (style, label) = if row.is_missed() { (BAD, "Missed") } else { (NEUTRAL, "") };
        console.status(style, label, &table::progress(&row));
        rows.push(row);
    }
    let figures = Figures::new(mutation.commit, arguments.seed, suite, rows);
    print(&table::render(&figures))?;
    result_file::save(&arguments.json, json::versioned(&figures), console)?;
    mutation.trial.close();
    Ok(trial::exit(figures.totals.mutants_with_misses))
}

struct Mutation<'a> {
    trial: Trial<'a>,
    checkout: Checkout,
    commit: Commit,
    timeout: Option<Duration>,
}

impl Mutation<'_> {
    /// Runs every test twice. The first run compiles all, and the second has the times of a warm machine.
    fn record(&mut self) -> Result<Option<Suite>, Failure> {
        let cold = self.step("recording".to_owned(), None, self.trial.running_all(&[])?)?;
        if cold.scopes.is_empty() || (cold.end != End::Green && cold.failures().is_empty()) {
            return Ok(None);
        }
        let warm = self.step("recording-again".to_owned(), None, self.trial.running_all(&[])?)?;
        self.timeout = Some(Duration::from_millis(cold.ms + cold.preparing_ms + 2 * warm.ms + SLACK_MS));
        Ok(Some(Suite::new(&cold, &warm)))
    }

    /// Tests one mutant. Its runs are read-only, so every mutant is selected against the records of the unchanged code.
    fn test_mutant(&mut self, mutant: Mutant, number: usize, suite: &Suite) -> Result<Row, Failure> {
        let run = |this: &mut Self, name: &str, command| this.step(format!("{number}-{name}"), Some(&mutant), command);
        let new_failures = |ran: &StepResult| -> BTreeSet<Test> { &ran.failures() - &suite.failing };
        let full = run(self, "all", self.trial.running_all(&["--read-only"])?)?;
        let mut failures = new_failures(&full);
        let has_broken = |ran: &StepResult| {
            ran.end == End::Hung || (ran.end == End::Red && (suite.failing.is_empty() || ran.failures().is_empty()))
        };
        if full.end == End::Red && full.scopes.is_empty() {
            return Ok(Row::new(mutant, Verdict::DoesNotBuild));
        } else if failures.is_empty() && !has_broken(&full) {
            return Ok(Row::new(mutant, Verdict::Survived));
        }
        let selected = run(self, "selected", self.trial.selecting(&["--read-only"])?)?;
        let (mut missed, mut wrongly_green) =
            (selected.misses(&failures), has_broken(&full) && selected.claims_success());
        let mut flaky = BTreeSet::new();
        if wrongly_green || !missed.is_empty() {
            let again = run(self, "all-again", self.trial.running_all(&["--read-only"])?)?;
            flaky = &missed - &new_failures(&again);
            (missed, failures) = (&missed - &flaky, &failures - &flaky);
            wrongly_green &= has_broken(&again);
            if failures.is_empty() && !has_broken(&again) {
                return Ok(Row { flaky, ..Row::new(mutant, Verdict::Survived) });
            }
        }
        let verdict = match full.end {
            End::Hung => Verdict::Hung,
            _ if failures.is_empty() => Verdict::Broke,
            _ => Verdict::Killed,
        };
        let choosing = self.trial.selecting_by_diff(&format!("{number}-since"))?.filter(|_| verdict == Verdict::Killed);
        let dry_run = choosing.map(|command| run(self, "since", command)).transpose()?;
        let since = dry_run.filter(|dry_run| dry_run.end == End::Green).map(|dry_run| ByDiff::new(&dry_run, &failures));
        Ok(Row { failures, missed, wrongly_green, flaky, since, ..Row::new(mutant, verdict) }.timed(&selected, suite))
    }

    fn step(&mut self, name: String, mutant: Option<&Mutant>, command: Command) -> Result<StepResult, Failure> {
        let edit = || mutant.map(|mutant| (mutant.path.clone(), mutant.content.clone()));
        let place = &|checkout: &mut Checkout| checkout.switch_to(&self.commit.id, edit());
        self.trial.run(&mut self.checkout, Step { name, command, timeout: self.timeout, place })
    }
}
