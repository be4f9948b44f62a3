//! The end of a nextest run, which records the attempts of all its programs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use ekstazi_base::{json, paths_in};
use ekstazi_core::run::{Execution, KeyId, Run, TestResults};
use ekstazi_core::store::NonPass;

use super::files::{ATTEMPT, Attempt, CHOICE, Marker, PROGRAMS, SavedChoice, WARNINGS, is_attempt};
use super::junit_file::JunitFile;
use crate::Error;
use crate::launch::command::nextest_settings::NextestSettings;
use crate::launch::run_configuration::{RunConfiguration, Skipping};
use crate::launch::suites::global_inputs;
use crate::program::code_map::Structure;
use crate::program::current::CurrentCode;
use crate::record::coverage::ExecutedFunctions;
use crate::record::dependencies::{Keys, Usage};
use crate::record::log::Log;

/// nextest's status when it finds no test.
const NO_TESTS: i32 = 4;

/// Records the attempts. If no program has any test, this returns the exit code that nextest would have had.
pub fn conclude(run: &Run, configuration: &RunConfiguration, succeeded: bool) -> Result<Option<i32>, Error> {
    let Some(skipping) = configuration.nextest else { return Ok(None) };
    let mut folders: Vec<PathBuf> = paths_in(&run.folder.join(PROGRAMS)).collect();
    folders.sort();
    let is_unexplained = !succeeded && !explains_failure(&folders, configuration);
    let (mut has_tests, mut junit) = (folders.is_empty(), JunitFile::find(configuration));
    for folder in folders {
        for warning in fs::read_to_string(folder.join(WARNINGS)).unwrap_or_default().lines() {
            run.warn(warning);
            has_tests = true;
        }
        if folder.join(CHOICE).exists() {
            has_tests = true;
            record(run, configuration, &folder, is_unexplained, junit.as_mut())?;
        }
    }
    if let Some(Err(error)) = junit.map(JunitFile::write) {
        run.warn(error.to_string());
    }
    if has_tests || skipping == Skipping::Pass {
        return Ok(None);
    }
    run.warn("there are no tests to run, which nextest treats as an error; add `--no-tests=pass` to allow that");
    Ok(Some(NO_TESTS))
}

/// Whether failed attempts account for nextest's failure. With a `leak-timeout`, it can also fail a test that passed.
fn explains_failure(folders: &[PathBuf], configuration: &RunConfiguration) -> bool {
    let mut attempts = folders.iter().flat_map(|folder| paths_in(folder)).filter(|path| is_attempt(path));
    NextestSettings::read(&configuration.nextest_settings).is_ok_and(|settings| !settings.has_leak_timeout())
        && attempts.any(|path| matches!(ATTEMPT.read(&path), Ok(Some(Attempt { passed: false, .. }))))
}

fn record(
    run: &Run,
    configuration: &RunConfiguration,
    folder: &Path,
    is_unexplained: bool,
    junit: Option<&mut JunitFile>,
) -> Result<(), Error> {
    let SavedChoice { program, whole, execution } = json::read(&folder.join(CHOICE))?;
    let mut execution = Execution::resume(run, execution, &global_inputs::test_environment(configuration));
    let files: io::Result<Vec<PathBuf>> = fs::read_dir(folder).and_then(|all| all.map(|it| Ok(it?.path())).collect());
    let mut files = files.map_err(Error::file("list", folder))?;
    files.retain(|path| is_attempt(path));

    let code = CurrentCode::of_program(&program, &configuration.target);
    let is_same = code.own.as_ref().map(|own| own.whole.checksum(true)) == whole.clone().ok();
    let structure = Structure::read(&program).filter(|_| whole.is_ok()).unwrap_or_default();
    let mut keys = Keys::new(&structure, &program, &configuration.target, execution.inputs(), run);
    // `outcomes` tells for each test whether an attempt failed, and whether one passed.
    let (mut results, mut outcomes) = (TestResults::default(), BTreeMap::<String, [bool; 2]>::new());
    let mut executed =
        Some(ExecutedFunctions::default()).filter(|_| is_same && configuration.nextest == Some(Skipping::Hide));
    for path in files {
        let Some(Attempt { test, passed, ms, late_variables, log, witness }) = ATTEMPT.read(&path)? else { continue };
        outcomes.entry(test.clone()).or_default()[usize::from(passed)] = true;
        let log = Log { witness, ..Log::parse(&log) };
        executed.take_if(|_| log.processes.is_empty());
        if let Some(executed) = &mut executed {
            executed.add(&log);
        }
        keys.late_variables = late_variables;
        let found = match &whole {
            _ if !passed => continue,
            _ if is_unexplained => {
                Err("nextest failed, and it is unknown whether it counted this test as failed".to_owned())
            }
            _ if !is_same => Err("its program changed during the run".to_owned()),
            Err(why) => Err(why.clone()),
            Ok(_) => keys_of(&test, &log, &mut keys, &mut results),
        };
        match found {
            Ok(found) => results.pass(&test, ms, found),
            Err(why) => results.add_outcome(&test, NonPass::Unrecorded(why)),
        }
    }
    for (test, [_, passed]) in outcomes.iter().filter(|(_, [failed, _])| *failed) {
        results.add_outcome(test, if *passed { NonPass::Retried } else { NonPass::Failed });
    }
    if configuration.nextest == Some(Skipping::Pass) {
        let is_marked =
            |test: &str| [Marker::Skipped, Marker::Deferred].iter().any(|it| it.path(folder, test).exists());
        execution.retain(|test| outcomes.contains_key(test) || is_marked(test));
    }
    for unit in execution.selected().into_iter().filter(|unit| !outcomes.contains_key(&unit.name)) {
        executed = None;
        if Marker::Deferred.path(folder, &unit.name).exists() || execution.admission().has_stopped() {
            results.defer(&unit.name);
        }
    }
    if let Some(junit) = junit {
        junit.failures(&execution.report().scope).for_each(|case| results.add_case(&case.name, case.clone()));
        junit.add_skipped(&execution, |test| Marker::Deferred.path(folder, test).exists());
    }
    if let Some(executed) = executed {
        executed.report(&program, &structure, &mut results);
    }
    // nextest hides what a program prints while it lists its tests, so the choice can be shown only now.
    run.observer.selected(execution.report(), &run.options);
    execution.finish(results, "nextest did not start it", &code);
    Ok(())
}

fn keys_of(test: &str, log: &Log, keys: &mut Keys, results: &mut TestResults) -> Result<Vec<KeyId>, String> {
    Usage::new(log, keys, results)?.keys_of_all(Some(test), keys, results)
}
