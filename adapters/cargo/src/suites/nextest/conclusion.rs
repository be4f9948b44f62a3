//! The end of a run of nextest, which records the attempts of all its programs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use ekstazi_base::paths_in;
use ekstazi_core::run::{Execution, KeyId, Run, TestResults};
use ekstazi_core::store::NonPass;

use super::{ATTEMPT, Attempt, CHOICE, Choice, WARNINGS, mark};
use crate::Error;
use crate::arrangement::{Arrangement, Skipping};
use crate::code::Structure;
use crate::json::read_json;
use crate::log::Log;
use crate::suites::executed::Executed;
use crate::suites::setting;
use crate::suites::today::Code;
use crate::usage::{Keys, Usage};

/// nextest's status when it finds no test.
const NO_TESTS: i32 = 4;

/// Records what the tests left. It gives nextest's own status where that would have found no test.
pub fn conclude(run: &Run, arrangement: &Arrangement, succeeded: bool) -> Result<Option<i32>, Error> {
    let Some(skipping) = arrangement.nextest else { return Ok(None) };
    let mut folders: Vec<PathBuf> = paths_in(&run.folder.join("nextest")).collect();
    folders.sort();
    let is_unexplained = !succeeded && !explains_failure(&folders, arrangement);
    let mut has_tests = folders.is_empty();
    for folder in folders {
        for warning in fs::read_to_string(folder.join(WARNINGS)).unwrap_or_default().lines() {
            run.warn(warning);
            has_tests = true;
        }
        if folder.join(CHOICE).exists() {
            has_tests = true;
            record(run, arrangement, &folder, is_unexplained)?;
        }
    }
    if has_tests || skipping == Skipping::Pass {
        return Ok(None);
    }
    run.warn("there are no tests to run, which nextest takes for an error; give it `--no-tests=pass` to allow that");
    Ok(Some(NO_TESTS))
}

/// Whether the attempts show all that nextest took for a failure. It can be told to fail a test that leaks a process.
fn explains_failure(folders: &[PathBuf], arrangement: &Arrangement) -> bool {
    let mut attempts = folders.iter().flat_map(|folder| paths_in(folder)).filter(|path| is_attempt(path));
    !arrangement.nextest_settings_mention("leak-timeout")
        && attempts.any(|path| matches!(ATTEMPT.read(&path), Ok(Some(Attempt { passed: false, .. }))))
}

fn is_attempt(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "attempt")
}

fn record(run: &Run, arrangement: &Arrangement, folder: &Path, is_unexplained: bool) -> Result<(), Error> {
    let Choice { program, whole, execution } = read_json(&folder.join(CHOICE))?;
    let mut execution = Execution::resume(run, execution, &setting::surroundings(arrangement));
    let files: io::Result<Vec<PathBuf>> = fs::read_dir(folder).and_then(|all| all.map(|it| Ok(it?.path())).collect());
    let mut files = files.map_err(Error::file("list", folder))?;
    files.retain(|path| is_attempt(path));

    let code = Code::of_program(&program, &arrangement.target);
    let is_same = code.own.as_ref().map(|own| own.whole.checksum(true)) == whole.clone().ok();
    let structure = Structure::read(&program).filter(|_| whole.is_ok()).unwrap_or_default();
    let mut keys = Keys::new(&structure, &program, &arrangement.target, execution.inputs(), &run.options);
    let (mut findings, mut outcomes) = (TestResults::default(), BTreeMap::<String, [bool; 2]>::new());
    let mut executed = Some(Executed::default()).filter(|_| is_same && arrangement.nextest == Some(Skipping::Hide));
    for path in files {
        let Some(Attempt { test, passed, ms, unsteady_variables, log }) = ATTEMPT.read(&path)? else { continue };
        outcomes.entry(test.clone()).or_default()[usize::from(passed)] = true;
        let log = Log::parse(&log);
        executed.take_if(|_| log.processes.is_empty());
        executed.iter_mut().for_each(|executed| executed.add(&log));
        keys.unsteady_variables = unsteady_variables;
        let found = match &whole {
            _ if !passed => continue,
            _ if is_unexplained => Err("nextest failed, and may have counted it among the failures".to_owned()),
            _ if !is_same => Err("its program changed during the run".to_owned()),
            Err(obstacle) => Err(obstacle.clone()),
            Ok(_) => keys_of(&test, &log, &mut keys, &mut findings),
        };
        match found {
            Ok(found) => findings.pass(&test, ms, found),
            Err(why) => findings.add_outcome(&test, NonPass::Unrecorded(why)),
        }
    }
    for (test, [_, passed]) in outcomes.iter().filter(|(_, [failed, _])| *failed) {
        findings.add_outcome(test, if *passed { NonPass::Retried } else { NonPass::Failed });
    }
    if arrangement.nextest == Some(Skipping::Pass) {
        let is_marked = |test: &str| ["skipped", "left"].iter().any(|it| mark(folder, test, it).exists());
        execution.retain(|test| outcomes.contains_key(test) || is_marked(test));
    }
    for unit in execution.selected().into_iter().filter(|unit| !outcomes.contains_key(&unit.name)) {
        executed = None;
        if mark(folder, &unit.name, "left").exists() || execution.admission().has_stopped() {
            findings.defer(&unit.name);
        }
    }
    executed.into_iter().for_each(|executed| executed.report(&program, &structure, &mut findings));
    // nextest keeps what a program prints while it lists, so the choice can be shown only now.
    run.observer.selected(execution.report(), &run.options);
    execution.finish(findings, "nextest did not start it", &code);
    Ok(())
}

fn keys_of(test: &str, log: &Log, keys: &mut Keys, findings: &mut TestResults) -> Result<Vec<KeyId>, String> {
    Usage::new(log, keys, findings)?.keys_of_all(Some(test), keys, findings)
}
