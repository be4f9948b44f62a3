//! Chooses, runs and records the tests of one program, or the doctests of one crate.

pub mod doctests;
mod executed;
mod libtest;
pub mod listing;
pub mod named;
pub mod nextest;
mod ordering;
pub mod setting;
mod summary;
pub mod today;
mod turnstile;
pub mod whole;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fs};

use ekstazi_adapter::{AdapterError, ShimCall};
use ekstazi_core::model::{Mode, Scope, Trigger};
use ekstazi_core::run::{Choice, Run, Suite};

use crate::arrangement::Arrangement;
use crate::compilation::{Compilation, root_source_of};
use crate::stand_ins::{is_below_build_script, status_of};
use crate::{Error, layout, probed_build, profile};
use today::Code;

/// The version of the rules by which a log becomes a record. Raising it retires all earlier records.
pub const RECORDER: u32 = 3;

/// With these a test program runs no test, or runs its benchmarks.
const NOT_FOR_TESTS: [&str; 4] = ["--list", "--help", "-h", "--bench"];

pub const MEASURES_COVERAGE: &str =
    "it measures coverage, which a skipped test would lower; build without that to select";

/// Whether a test program runs tests with these arguments.
pub fn runs_tests(arguments: &[OsString]) -> bool {
    !arguments.iter().any(|word| NOT_FOR_TESTS.iter().any(|it| word == it))
}

/// Stands in for the runner: the arguments are a program and its own.
pub fn run_program(call: &ShimCall<'_>) -> Result<ExitStatus, Error> {
    // One program has little to choose, and starting a thread for each core would take longer.
    _ = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global();
    let arrangement = Arrangement::current()?;
    let Some((path, arguments)) = call.arguments.split_first() else {
        return Err(Error::Unsupported("no program is named".into()));
    };
    let note = Compilation::read(&Compilation::place_for_program(path.as_ref()));
    let note = note.or_else(|| guessed_note(path.as_ref(), &arrangement));
    let program =
        Program { path: path.into(), arguments, note: note.clone().unwrap_or_default(), arrangement: &arrangement };
    match (note, arrangement.nextest) {
        (None, _) => program.run_plain(),
        (Some(_), Some(skipping)) => nextest::serve(&program, skipping, call),
        (Some(_), None) if !runs_tests(arguments) => program.run_plain(),
        (Some(note), None) => with_run(
            (call.join)().map(Some),
            || program.run_plain(),
            |run| {
                let code = program.code();
                if note.has_harness && code.own.is_some() {
                    libtest::run(&program, run, &code)
                } else {
                    whole::run(&program, run, &code)
                }
            },
        ),
    }
}

/// What the files of a test program tell, where our wrapper has not compiled it.
fn guessed_note(program: &Path, arrangement: &Arrangement) -> Option<Compilation> {
    let way = profile::way_to(program, &arrangement.build);
    (profile::has_hash(program) && !is_below_build_script()).then(|| Compilation {
        source: root_source_of(program, &arrangement.workspace),
        target: way.into_iter().find(|folder| arrangement.runners.contains_key(folder)),
        has_harness: true,
        ..Compilation::default()
    })
}

/// Our own failure leads to a warning and a full run. `selected` fails only before it has started any test.
pub fn with_run(
    run: Result<Option<Run>, AdapterError>,
    plain: impl FnOnce() -> Result<ExitStatus, Error>,
    selected: impl FnOnce(&Run) -> Result<ExitStatus, Error>,
) -> Result<ExitStatus, Error> {
    let run = match run {
        Ok(Some(run)) => run,
        Ok(None) => return plain(),
        Err(error) => {
            anstream::eprintln!("warning: {error}; these tests all run");
            return plain();
        }
    };
    selected(&run).or_else(|error| match run.options.mode {
        Mode::DryRun => Err(error),
        _ => {
            run.warn(format!("{error}; these tests all run, and nothing is recorded"));
            plain()
        }
    })
}

/// A test program that cargo or nextest is about to start.
pub struct Program<'a> {
    path: PathBuf,
    arguments: &'a [OsString],
    note: Compilation,
    arrangement: &'a Arrangement,
}

impl Program<'_> {
    /// The command without any argument.
    fn command(&self) -> Command {
        self.arrangement.test_command(&self.path, self.note.target.as_deref())
    }

    fn run_plain(&self) -> Result<ExitStatus, Error> {
        status_of(self.command().args(self.arguments))
    }

    fn code(&self) -> Code {
        Code::of_program(&self.path, &self.arrangement.target).of_crate(&self.note.name)
    }

    /// Why a program that has no map cannot be recorded.
    fn obstacle(&self) -> String {
        let from_link = fs::read_to_string(self.path.with_extension("obstacle")).ok();
        let cause = self.arrangement.obstacle_for(self.note.target.as_deref()).or(from_link);
        unobserved(&cause.unwrap_or("it is outside the workspace, or has a sanitizer or another back end".into()))
    }

    /// The path that the program's own process reports.
    fn real_path(&self) -> PathBuf {
        dunce::canonicalize(&self.path).unwrap_or_else(|_| self.path.clone())
    }

    /// Chooses among `units`. `options` are the program's arguments that can change a result.
    fn choose<'r>(
        &self,
        run: &'r Run,
        code: &Code,
        noun: &str,
        units: Vec<String>,
        options: &[OsString],
    ) -> Result<Choice<'r>, Error> {
        let (arrangement, note) = (self.arrangement, &self.note);
        let tool = arrangement.nextest.map(|_| "nextest");
        let scope = scope(&note.source, &self.path, &note.features, tool, arrangement);
        let preparation = setting::prepare(run, scope, arrangement, note.target.as_deref(), options);
        let workers = listing::Options::parse(options).threads();
        let suite = Suite { noun: noun.to_owned(), units, recorder: RECORDER, workers };
        let layout = |_: &_, depth| layout::of(arrangement, vec![Compilation::place_for_program(&self.path)], depth);
        let mut choice = preparation.choose(suite, code, layout)?;
        if note.is_optimised {
            probed_build::note_optimised(&self.path, arrangement);
        }
        if note.measures_coverage {
            choice.apply(&Trigger::NeedsAllTests { why: MEASURES_COVERAGE.to_owned() });
        }
        Ok(choice)
    }
}

/// `output` is a file that the build made for these tests, whose folder tells the target and the profile.
pub fn scope(source: &str, output: &Path, features: &[String], tool: Option<&str>, arrangement: &Arrangement) -> Scope {
    let mut parts = vec![source.to_owned()];
    parts.extend(profile::way_to(output, &arrangement.build).into_iter().filter(|folder| folder != "debug"));
    parts.extend(tool.map(Into::into));
    parts.extend(features.iter().filter(|feature| *feature != "default").map(|feature| format!("+{feature}")));
    Scope::new("cargo", &env::var("CARGO_PKG_NAME").unwrap_or_default(), &parts.join(" "))
}

/// Why tests get no record if no hook can follow them, for this cause.
fn unobserved(cause: &str) -> String {
    format!("it always runs, since nothing can see what it uses: {cause}")
}

/// Whether the runner is to start this unit.
fn starts(run: &Run, unit: &ekstazi_core::model::UnitReport) -> bool {
    unit.selected && run.options.mode != Mode::DryRun
}
