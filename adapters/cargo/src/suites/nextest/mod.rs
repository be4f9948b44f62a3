//! nextest asks each program for its list, and then starts it once for each test.
//!
//! The choice is made at the list and put aside. Each test leaves its log, and the end of the run records them all.

mod conclusion;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Instant;
use std::{env, fs, io};

use ekstazi_adapter::ShimCall;
use ekstazi_base::envelope::Format;
use ekstazi_base::{Checksum, Hasher};
use ekstazi_core::config::{Budget, Options};
use ekstazi_core::model::{ScopeReport, Trigger};
use ekstazi_core::run::{Execution, Observer, Run, Suspended};
use ekstazi_core::select::{Admission, Deadline};
use serde::{Deserialize, Serialize};

use super::{Program, listing, named, starts};
use crate::Error;
use crate::arrangement::{Arrangement, Skipping};
use crate::json::{read_json, write_json};
use crate::log::Recording;
use crate::stand_ins::status_of;
use crate::tool::output_of;

pub use conclusion::conclude;

const ATTEMPT: Format = Format { magic: *b"EKZ\0next", version: 1 };

// The files in a program's folder.
const CHOICE: &str = "choice.json";
const GATE: &str = "gate.json";
const VARIABLES: &str = "variables.json";
const WARNINGS: &str = "warnings.txt";

/// A file in the run's folder.
const CLOCK: &str = "nextest-clock";

#[derive(Serialize, Deserialize)]
struct Choice {
    program: PathBuf,
    /// The checksum of all its code, or why its tests cannot be recorded.
    whole: Result<Checksum, String>,
    execution: Suspended,
}

#[derive(Default, Serialize, Deserialize)]
struct Attempt {
    test: String,
    passed: bool,
    ms: u64,
    unsteady_variables: BTreeSet<String>,
    log: Vec<u8>,
}

pub(super) fn serve(program: &Program, skipping: Skipping, call: &ShimCall<'_>) -> Result<ExitStatus, Error> {
    let name = Checksum::of(program.path.as_os_str().as_encoded_bytes());
    let folder = program.arrangement.folder.join("nextest").join(name.to_string());
    let words: Vec<&str> = program.arguments.iter().filter_map(|word| word.to_str()).collect();
    match words[..] {
        ["--list", "--format", "terse"] => {
            let list = output_of(program.command().args(program.arguments));
            let Ok(list) = list else { return program.run_plain() };
            let hidden = choose(program, &list, &folder, call).unwrap_or_else(|error| {
                Keeper(folder.clone()).keep(&format!("{error}; every test of {} runs", program.note.source));
                BTreeSet::new()
            });
            let is_hidden =
                |line: &str| skipping == Skipping::Hide && listing::names(line).any(|it| hidden.contains(it));
            anstream::print!("{}", list.split_inclusive('\n').filter(|line| !is_hidden(line)).collect::<String>());
            Ok(ExitStatus::default())
        }
        ["--exact", test, ..] if folder.join(CHOICE).exists() => attempt(program, test, &folder),
        _ => program.run_plain(),
    }
}

/// Gives the tests that are not to run.
fn choose(program: &Program, list: &str, folder: &Path, call: &ShimCall<'_>) -> Result<BTreeSet<String>, Error> {
    fs::create_dir_all(folder).map_err(Error::file("create", folder))?;
    let ignored = output_of(program.command().args(program.arguments).arg("--ignored"))?;
    // Where nextest is told to run the ignored tests, those that it does not ask for are dropped at the end.
    let ignored: BTreeSet<&str> = listing::names(&ignored).collect();
    let is_unit = |name: &&str| program.arrangement.nextest == Some(Skipping::Pass) || !ignored.contains(name);
    let units: BTreeSet<String> = listing::names(list).filter(is_unit).map(Into::into).collect();
    if units.is_empty() {
        return Ok(units);
    }
    let mut run = (call.join)().map_err(|error| Error::Unsupported(error.to_string()))?;
    run.observer = Box::new(Keeper(folder.to_owned()));
    let code = program.code();
    let mut choice = program.choose(&run, &code, "tests", units.into_iter().collect(), &[])?;
    // nextest runs the ignored tests, the others or both, and a filter may name one test of either kind.
    for kind in [false, true] {
        named::select(&mut choice, &program.arrangement.nextest_filters, |test| ignored.contains(test) == kind);
    }
    // nextest refuses scripts that are not turned on by these names.
    if ["setup-scripts", "wrapper-scripts"].iter().any(|feature| program.arrangement.nextest_settings_mention(feature))
    {
        choice.apply(&Trigger::NeedsAllTests {
            why: "nextest's scripts run after the choice and cannot be traced; remove them to select".to_owned(),
        });
    }
    if program.arrangement.nextest == Some(Skipping::Pass) {
        // nextest's filter comes later and might drop the whole front in every run, so only the clock decides.
        choice.defer_by_deadline_only();
    }
    let execution = choice.announce();
    write_json(&folder.join(GATE), &gate(&run, &execution))?;
    let skipped: BTreeSet<String> =
        execution.units().iter().filter(|it| !starts(&run, it)).map(|it| it.name.clone()).collect();
    if program.arrangement.nextest == Some(Skipping::Pass) {
        for test in &skipped {
            fs::write(mark(folder, test, "skip"), "").map_err(Error::file("write in", folder))?;
        }
    }
    write_json(&folder.join(VARIABLES), &variables(program.arrangement))?;
    let whole = code.own.map(|own| own.whole.checksum(true)).ok_or_else(|| program.obstacle());
    write_json(&folder.join(CHOICE), &Choice { program: program.real_path(), whole, execution: execution.suspend() })?;
    Ok(skipped)
}

/// All programs are chosen from before any test starts, so they share the clock of a time.
fn gate(run: &Run, execution: &Execution) -> Admission {
    let mut gate = execution.admission().clone();
    if let (Some(deadline), Some(Budget::Time(ms))) = (&mut gate.deadline, run.options.budget) {
        *deadline = Deadline { clock: run.folder.join(CLOCK), ms };
    }
    gate
}

fn attempt(program: &Program, test: &str, folder: &Path) -> Result<ExitStatus, Error> {
    if fs::rename(mark(folder, test, "skip"), mark(folder, test, "skipped")).is_ok()
        || mark(folder, test, "skipped").exists()
    {
        return Ok(ExitStatus::default());
    }
    let gate: Admission = read_json(&folder.join(GATE)).unwrap_or_default();
    // To leave a retry would turn a failure into a pass.
    let is_first_try = gate.can_close() && fs::File::create_new(mark(folder, test, "tried")).is_ok();
    if is_first_try && !gate.admits() && fs::write(mark(folder, test, "left"), "").is_ok() {
        return Ok(ExitStatus::default());
    }
    let mut command = program.command();
    command.args(program.arguments);
    // nextest kills a slow test together with us, so the attempt counts as failed until it is known to have passed.
    let path = mark(folder, test, &format!("{}.attempt", std::process::id()));
    let mut attempt = Attempt { test: test.to_owned(), ..Attempt::default() };
    let ready = ATTEMPT.write(&path, &attempt).is_ok();
    let (recording, start) = (Recording::attach(&mut command, false), Instant::now());
    let status = status_of(&mut command)?;
    let is_last_try = env::var("NEXTEST_ATTEMPT").is_ok_and(|it| Ok(it) == env::var("NEXTEST_TOTAL_ATTEMPTS"));
    if !status.success() && is_last_try {
        gate.fail();
    }
    if let (true, Ok(before)) = (ready, read_json::<BTreeMap<String, Checksum>>(&folder.join(VARIABLES))) {
        (attempt.passed, attempt.ms) = (status.success(), start.elapsed().as_millis() as u64);
        attempt.log = recording.and_then(Recording::bytes).unwrap_or_default();
        let now = variables(program.arrangement);
        let differing = now.keys().chain(before.keys()).filter(|name| now.get(*name) != before.get(*name));
        // nextest's own variables name the test and the run, and its paths lead to programs that count by themselves.
        let is_own = |name: &str| ["NEXTEST", "__NEXTEST", "CARGO_BIN_EXE_"].iter().any(|it| name.starts_with(it));
        attempt.unsteady_variables = differing.filter(|name| !is_own(name)).cloned().collect();
        _ = ATTEMPT.write(&path, &attempt);
    }
    Ok(status)
}

/// A file about one test, whose name may hold any character.
fn mark(folder: &Path, test: &str, extension: &str) -> PathBuf {
    folder.join(format!("{}.{extension}", Checksum::of(test)))
}

/// Checksums of the variables, which mean nothing outside this run.
fn variables(arrangement: &Arrangement) -> BTreeMap<String, Checksum> {
    let checksum = |value: String| Hasher::new(&arrangement.folder.to_string_lossy()).part(value).finish();
    arrangement.users_variables().into_iter().map(|(name, value)| (name, checksum(value))).collect()
}

/// Keeps warnings in a program's folder until the end of the run.
struct Keeper(PathBuf);

impl Keeper {
    fn keep(&self, message: &str) {
        let file = fs::File::options().create(true).append(true).open(self.0.join(WARNINGS));
        _ = file.and_then(|mut file| {
            io::Write::write_all(&mut file, format!("{}\n", message.replace('\n', " ")).as_bytes())
        });
    }
}

impl Observer for Keeper {
    fn selected(&self, _: &ScopeReport, _: &Options) {}

    fn warn(&self, message: &str, _: &Options) {
        self.keep(message);
    }
}
