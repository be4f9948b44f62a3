//! Chooses, runs and records the tests of one program, or the doctests of one crate.

mod coarse;
pub mod doctests;
mod executed;
mod libtest;
pub mod listing;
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

use ekstazi_core::internal::{AdapterError, Execution, Mode, Run, Scope, StandIn, Suite};

use crate::arrangement::Arrangement;
use crate::code::Checksums;
use crate::compilation::Compilation;
use crate::stand_ins::status_of;
use crate::{Error, layout, loans};
use today::Code;

/// The version of the rules by which a log becomes a record. Raising it retires all earlier records.
pub const RECORDER: u32 = 2;

/// With these a test program runs no test, or runs its benchmarks.
const NOT_FOR_TESTS: [&str; 4] = ["--list", "--help", "-h", "--bench"];

pub const MEASURES_COVERAGE: &str =
    "it measures coverage, which a skipped test would lower; build without that to select";

/// Whether a test program runs tests with these arguments.
pub fn runs_tests(arguments: &[OsString]) -> bool {
    !arguments.iter().any(|word| NOT_FOR_TESTS.iter().any(|it| word == it))
}

/// Stands in for the runner: the arguments are a program and its own.
pub fn run_program(call: &StandIn<'_>) -> Result<ExitStatus, Error> {
    // One program has little to choose, and starting a thread for each core would take longer.
    _ = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global();
    let arrangement = Arrangement::current()?;
    let Some((path, arguments)) = call.arguments.split_first() else {
        return Err(Error::Unsupported("no program is named".into()));
    };
    lend(&arrangement, path.as_ref())?;
    let note = Compilation::read(&Compilation::place_for_program(path.as_ref()));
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

/// A test could pass against a stale program, so a failure here fails the run.
fn lend(arrangement: &Arrangement, built: &Path) -> Result<(), Error> {
    loans::lend(&arrangement.own_target, built)
        .map_err(Error::file("link this build's programs into", &arrangement.plain_target))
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
        Mode::Plan => Err(error),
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
        Code::new(Checksums::read(&self.path), &self.arrangement.own_target).of_crate(&self.note.name)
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
    ) -> Result<Execution<'r>, Error> {
        let (arrangement, note) = (self.arrangement, &self.note);
        let tool = arrangement.nextest.map(|_| "nextest");
        let scope = scope(&note.source, &self.path, &note.features, tool, arrangement);
        let mut inputs = setting::inputs(run, &scope, arrangement, note.target.as_deref(), options);
        if code.own.is_none() {
            coarse::describe(&mut inputs, run, arrangement, &coarse::built_beside(&self.path));
        }
        let lanes = listing::Options::parse(options).threads();
        let suite = Suite { scope, noun: noun.to_owned(), units, recorder: RECORDER, lanes };
        let layout = |_: &_, depth| layout::of(arrangement, vec![Compilation::place_for_program(&self.path)], depth);
        let mut execution = Execution::choose_in(run, suite, inputs, code, layout)?;
        if code.own.is_none() && arrangement.hooks.is_some() {
            let obstacle = fs::read_to_string(self.path.with_extension("obstacle"));
            let obstacle = obstacle
                .unwrap_or_else(|_| "it is built for another platform, with a sanitizer or by another back end".into());
            execution.note(format!("its tests depend on the whole program: {obstacle}"));
        }
        if note.measures_coverage {
            execution.run_in_full(MEASURES_COVERAGE);
        }
        Ok(execution)
    }
}

/// `output` is a file that the build made for these tests, whose folder tells the target and the profile.
pub fn scope(source: &str, output: &Path, features: &[String], tool: Option<&str>, arrangement: &Arrangement) -> Scope {
    let inside = output.strip_prefix(&arrangement.own_target).unwrap_or("".as_ref()).parent().unwrap_or("".as_ref());
    let profile = inside.iter().map(|part| part.to_string_lossy());
    let profile =
        profile.take_while(|part| !matches!(&**part, "deps" | "examples" | "build")).filter(|it| it != "debug");
    let mut parts = vec![source.to_owned()];
    parts.extend(profile.map(Into::into).chain(tool.map(Into::into)));
    parts.extend(features.iter().filter(|feature| *feature != "default").map(|feature| format!("+{feature}")));
    Scope::new("cargo", &env::var("CARGO_PKG_NAME").unwrap_or_default(), &parts.join(" "))
}

/// Whether the runner is to start this unit.
fn starts(run: &Run, unit: &ekstazi_core::internal::UnitReport) -> bool {
    unit.selected && run.options.mode != Mode::Plan
}
