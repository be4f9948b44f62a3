//! Chooses the tests of a program when nextest asks for its list.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::{fs, io};

use ekstazi_adapter::ShimCall;
use ekstazi_base::json;
use ekstazi_core::config::{Budget, Options};
use ekstazi_core::model::{ScopeReport, Trigger};
use ekstazi_core::run::{Execution, Observer, Run};
use ekstazi_core::select::{Admission, Deadline};

use super::files::{ADMISSION, CHOICE, Marker, SavedChoice, VARIABLES, WARNINGS, variables};
use crate::Error;
use crate::launch::command::nextest_settings::NextestSettings;
use crate::launch::run_configuration::Skipping;
use crate::launch::suites::single_unit::starts;
use crate::launch::suites::test_program::TestProgram;
use crate::launch::suites::{listing, named};
use crate::tool::output_of;

/// The file in the run's folder that holds the start of a time budget.
const CLOCK: &str = "nextest-clock";

/// Prints the program's list of tests, without the skipped ones where they can be hidden.
pub fn list(
    program: &TestProgram,
    skipping: Skipping,
    folder: &Path,
    call: &ShimCall<'_>,
) -> Result<ExitStatus, Error> {
    let list = output_of(program.command().args(program.arguments));
    let Ok(list) = list else { return program.run_plain() };
    let hidden = choose(program, &list, folder, call).unwrap_or_else(|error| {
        SavedWarnings(folder.to_owned()).add(&format!("{error}; every test of {} runs", program.note.source));
        BTreeSet::new()
    });
    let is_hidden = |line: &str| skipping == Skipping::Hide && listing::names(line).any(|it| hidden.contains(it));
    anstream::print!("{}", list.split_inclusive('\n').filter(|line| !is_hidden(line)).collect::<String>());
    Ok(ExitStatus::default())
}

/// Makes and saves the choice. Returns the tests that are not to run.
fn choose(program: &TestProgram, list: &str, folder: &Path, call: &ShimCall<'_>) -> Result<BTreeSet<String>, Error> {
    fs::create_dir_all(folder).map_err(Error::file("create", folder))?;
    let ignored = output_of(program.command().args(program.arguments).arg("--ignored"))?;
    // nextest may have been told to run the ignored tests. The units that it never starts are dropped at the end.
    let ignored: BTreeSet<&str> = listing::names(&ignored).collect();
    let is_unit = |name: &&str| program.configuration.nextest == Some(Skipping::Pass) || !ignored.contains(name);
    let units: BTreeSet<String> = listing::names(list).filter(is_unit).map(Into::into).collect();
    if units.is_empty() {
        return Ok(units);
    }
    let mut run = (call.join)().map_err(|error| Error::Unsupported(error.to_string()))?;
    run.observer = Box::new(SavedWarnings(folder.to_owned()));
    let code = program.code();
    let mut choice = program.choose(&run, &code, "tests", units.into_iter().collect(), &[])?;
    // nextest runs the ignored tests, the others or both, and a filter may name one test of either kind.
    for kind in [false, true] {
        named::select(&mut choice, &program.configuration.nextest_filters, |test| ignored.contains(test) == kind);
    }
    if let Some(trigger) = scripts_trigger(&program.configuration.nextest_settings) {
        choice.apply(&trigger);
    }
    if program.configuration.nextest == Some(Skipping::Pass) {
        // nextest filters later, and might drop all the tests that fit the estimate. So only the real deadline defers.
        choice.defer_by_deadline_only();
    }
    let execution = choice.announce();
    json::write(&folder.join(ADMISSION), &admission(&run, &execution))?;
    let skipped: BTreeSet<String> =
        execution.units().iter().filter(|it| !starts(&run, it)).map(|it| it.name.clone()).collect();
    if program.configuration.nextest == Some(Skipping::Pass) {
        for test in &skipped {
            fs::write(Marker::Skip.path(folder, test), "").map_err(Error::file("write in", folder))?;
        }
    }
    json::write(&folder.join(VARIABLES), &variables(program.configuration))?;
    let whole = code.own.map(|own| own.whole.checksum(true)).ok_or_else(|| program.why_unrecordable());
    json::write(
        &folder.join(CHOICE),
        &SavedChoice { program: program.real_path(), whole, execution: execution.suspend() },
    )?;
    Ok(skipped)
}

/// A script runs after the choice and is not traced, so it may change any test's result unseen.
fn scripts_trigger(settings: &[PathBuf]) -> Option<Trigger> {
    let why = match NextestSettings::read(settings) {
        Ok(settings) if !settings.has_scripts() => return None,
        Ok(_) => "nextest's set-up and wrapper scripts cannot be traced; remove them to select".to_owned(),
        Err(file) => format!("{} cannot be read as TOML; correct it to select", file.display()),
    };
    Some(Trigger::NeedsAllTests { why })
}

/// The limits for this program's tests. All programs are listed before any test starts, so they share one deadline.
fn admission(run: &Run, execution: &Execution) -> Admission {
    let mut admission = execution.admission().clone();
    if let (Some(deadline), Some(Budget::Time(ms))) = (&mut admission.deadline, run.options.budget) {
        *deadline = Deadline { clock: run.folder.join(CLOCK), ms };
    }
    admission
}

/// Saves warnings in a program's folder until the end of the run, since nextest hides what a listing prints.
struct SavedWarnings(PathBuf);

impl SavedWarnings {
    fn add(&self, message: &str) {
        let file = fs::File::options().create(true).append(true).open(self.0.join(WARNINGS));
        _ = file.and_then(|mut file| {
            io::Write::write_all(&mut file, format!("{}\n", message.replace('\n', " ")).as_bytes())
        });
    }
}

impl Observer for SavedWarnings {
    fn selected(&self, _: &ScopeReport, _: &Options) {}

    fn warn(&self, message: &str, _: &Options) {
        self.add(message);
    }
}
