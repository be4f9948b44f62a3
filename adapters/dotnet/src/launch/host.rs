//! Runs the test host with the recorder in it, and finishes the execution from its logs.

use std::collections::BTreeSet;
use std::env::consts::EXE_SUFFIX;
use std::process::{Command, ExitStatus};
use std::time::SystemTime;

use ekstazi_adapter::status_of;
use ekstazi_core::model::{CoverageGate, Reason};
use ekstazi_core::run::{Execution, Run, TestResults};
use ekstazi_witness::Witness;

use super::project::{Invocation, Project};
use super::{TestPlatform, coverage, pipe};
use crate::error::Error;
use crate::program::CodeChecksums;
use crate::program::state::SharedState;
use crate::record::coverlet::Points;
use crate::record::instructions::{self, Instructions, WithoutTests};
use crate::record::log::{Counts, Log, files};
use crate::record::method_coverage;
use crate::record::results::HostRun;

/// What a test host is started with.
struct Host<'a> {
    execution: &'a Execution<'a>,
    state: &'a SharedState,
    witness: &'a Witness,
    skipped: &'a BTreeSet<String>,
    idle: &'a BTreeSet<String>,
}

/// What was found once coverlet had instrumented the assemblies.
#[derive(Default)]
struct Coverage {
    points: Option<Points>,
    /// Why the hits of the skipped tests did not fit. All tests then ran, unless the settings allow partial coverage.
    why_not_carried: Option<String>,
}

impl Project<'_> {
    pub(super) fn record(
        &self,
        mut execution: Execution<'_>,
        code: &CodeChecksums<'_>,
        run: &Run,
        idle: &BTreeSet<String>,
    ) -> Result<ExitStatus, Error> {
        let Invocation { platform, arguments, .. } = self.invocation;
        let skipped = execution.units().iter().filter(|unit| !unit.selected);
        let mut skipped: BTreeSet<String> = skipped.map(|unit| unit.name.clone()).collect();
        let (admission, witness, start) = (self.admission(&execution), Witness::new(false), SystemTime::now());
        let mut command = self.invocation.original.command();
        let host = SharedState::of(&self.program).and_then(|state| {
            let host = Host { execution: &execution, state: &state, witness: &witness, skipped: &skipped, idle };
            let (status, coverage) = self.run_host(&mut command, &host, run)?;
            Ok((state, status, coverage))
        });
        let (state, status, Coverage { points, why_not_carried }) = match host {
            Ok((state, status, coverage)) => (state, status?, coverage),
            Err(error) => {
                execution.ran_anyway(|_| Some(Reason::Forced { why: "the recorder could not be set up".into() }));
                let status = self.invocation.original.run()?;
                execution.finish(TestResults::default(), &error.to_string(), code);
                return Ok(status);
            }
        };
        match &why_not_carried {
            Some(why) if run.coverage_gate() == CoverageGate::Ignore => {
                run.warn(format!("{why}; the coverage lacks the skipped tests until a run with --all"))
            }
            Some(why) => {
                execution.ran_anyway(|_| Some(Reason::Forced { why: why.clone() }));
                skipped.clear();
            }
            None => {}
        }
        let texts = match files::texts_in(execution.folder()) {
            Ok(texts) => texts,
            Err(error) => {
                execution.finish(TestResults::default(), &error.to_string(), code);
                return Ok(status);
            }
        };
        let (methods, builders) = (self.program.method_count(), state.builders.len());
        let counts = Counts { methods, points: points.as_ref().map_or(0, Points::count), builders };
        let mut logs: Vec<Log> = texts.iter().map(|text| Log::parse(text, counts)).collect();
        // The admission check's files are no inputs. Otherwise a unit that looked at one would inherit the dependencies
        // of the unit that created it.
        for path in admission.stop.iter().chain(admission.deadline.as_ref().map(|deadline| &deadline.clock)) {
            for log in &mut logs {
                log.uses.retain(|used| used.operation.path() != Some(path));
            }
        }
        for (log, points) in logs.iter_mut().filter_map(|log| Some((log, points.as_ref()?))) {
            log.uses.retain(|used| !used.operation.path().is_some_and(|path| points.is_hits_file(path)));
        }
        let status = self.allow_run_without_tests(status, &logs);
        let is_named = |unit: &str| logs.iter().any(|log| log.named.as_deref() == Some(unit));
        execution.ran_anyway(|unit| {
            is_named(unit).then(|| Reason::Forced { why: "the filter matches only this unit".into() })
        });
        let host_run = HostRun {
            program: &self.program,
            state: &state,
            output: &self.output,
            listing: &self.listing,
            logs,
            witness: witness.finish(),
            points: points.as_ref(),
            has_own_main: platform == TestPlatform::TestingPlatform,
            runtimes: &self.frameworks[0].versions,
            is_filtered: arguments.is_filtered(),
            hides_arguments: arguments.settings.has_name_with("testrunparameters") || arguments.has("test-parameter"),
            is_retried: arguments.retries(),
            marks_idle_units: self.without_tests() != WithoutTests::Passes,
            has_succeeded: status.success(),
        };
        // A unit in which the filter matched no test is dropped from the report, and keeps its records.
        if host_run.is_filtered && (host_run.saw_framework() || (status.success() && !texts.is_empty())) {
            execution.retain(|unit| host_run.has_tests_of(unit) || skipped.contains(unit));
        }
        let mut test_results = host_run.test_results(&execution, run);
        if host_run.is_complete() {
            test_results.add_coverage(method_coverage::of(&self.program, code, &host_run.logs));
        }
        if let Some(why) = why_not_carried.filter(|_| points.is_none()) {
            test_results.lose_hits(why);
        }
        if self.writes_trx()
            && let cases @ [_, ..] = &execution.skipped_cases(&test_results)[..]
            && let Err(error) = self.add_to_trx(cases, start)
        {
            run.warn(error.to_string());
        }
        if status.success() {
            test_results.tolerate_failures();
        }
        execution.finish(test_results, "the recorder did not see it run", code);
        Ok(status)
    }

    /// Runs the command with the recorder in it. After the outer error, nothing has been started.
    fn run_host(
        &self,
        command: &mut Command,
        host: &Host,
        run: &Run,
    ) -> Result<(Result<ExitStatus, Error>, Coverage), Error> {
        let &Host { execution, state, witness, skipped, idle } = host;
        let (folder, attachment) = (execution.folder(), self.hooks.attach(execution.folder())?);
        let name = self.invocation.request.assembly.file_stem().unwrap_or_default().to_string_lossy();
        // A unit of another shard is never run here, even if the filter names it.
        let own_skipped = execution.units().iter().filter(|unit| !unit.selected && !unit.is_elsewhere());
        let run_if_named = own_skipped.filter(|_| self.invocation.arguments.names_tests());
        let instructions = Instructions {
            hosts: &["testhost", &name].map(|name| [format!("{name}.dll"), format!("{name}{EXE_SUFFIX}")]).concat(),
            witness: Some(witness),
            skipped: &Vec::from_iter(skipped.iter().map(String::as_str)),
            run_if_named: &Vec::from_iter(run_if_named.map(|unit| unit.name.as_str())),
            idle: &Vec::from_iter(idle.iter().map(String::as_str)),
            without_tests: self.without_tests(),
            is_self_test: false,
            has_coverlet: self.has_coverlet(),
            reports_failures: run.options.reports_cases,
            split: &Vec::from_iter(self.listing.split_classes()),
            order: &self.order(execution),
            admission: self.admission(execution),
            replaced: &Vec::from_iter(attachment.variables.iter().map(|(name, _)| *name)),
        };
        let (program, output) = (&self.program, &self.output);
        instructions::write(folder, program, state, &instructions)?;
        command.envs(attachment.variables.clone());
        if self.invocation.platform == TestPlatform::TestingPlatform {
            command.env(pipe::EXECUTION_VARIABLE, pipe::execution_id());
        }
        if !instructions.has_coverlet {
            return Ok((status_of(command), Coverage::default()));
        }
        let (carried, in_full) =
            (execution.carried_hits(), Instructions { skipped: &[], run_if_named: &[], ..instructions.clone() });
        let may_be_partial = run.coverage_gate() == CoverageGate::Ignore;
        let prepare = || {
            let points = Points::read(program, output);
            let why_not_carried = points.as_ref().map_err(String::clone).and_then(|it| it.write(&carried)).err();
            // A host that gets no points runs every test, without the recorder.
            if why_not_carried.is_none()
                || may_be_partial
                || instructions::write(folder, program, state, &in_full).is_ok()
            {
                _ = instructions::write_points(folder, program, points.as_ref().ok());
            }
            Coverage { points: points.ok(), why_not_carried }
        };
        let (status, coverage) = coverage::at_start_of_host(folder, || status_of(command), prepare);
        Ok((status, coverage.unwrap_or_default()))
    }
}
