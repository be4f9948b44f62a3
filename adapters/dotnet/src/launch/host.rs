//! Runs the test host with the recorder in it, and finishes the execution from its logs.

use std::collections::BTreeSet;
use std::process::{Command, ExitStatus};

use ekstazi_adapter::status_of;
use ekstazi_core::model::Reason;
use ekstazi_core::run::{Execution, Run, TestResults};
use ekstazi_witness::Witness;

use super::project::{Invocation, Project};
use super::{TestPlatform, pipe};
use crate::error::Error;
use crate::program::CodeChecksums;
use crate::program::state::SharedState;
use crate::record::instructions::{self, Instructions, WithoutTests};
use crate::record::log::{Counts, Log, files};
use crate::record::method_coverage;
use crate::record::results::HostRun;
use crate::toolchain::hooks::Attachment;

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
        let skipped: BTreeSet<String> = skipped.map(|unit| unit.name.clone()).collect();
        let mut command = self.invocation.original.command();
        let admission = self.admission(&execution);
        let witness = Witness::new(false);
        let attached = self.attach(&mut command, &execution, &witness, &skipped, idle);
        if attached.is_err() {
            execution.ran_anyway(|_| Some(Reason::Forced { why: "the recorder could not be set up".into() }));
        } else if platform == TestPlatform::TestingPlatform {
            command.env(pipe::EXECUTION_VARIABLE, pipe::execution_id());
        }
        let status = status_of::<Error>(&mut command)?;
        let (state, texts) = match attached.and_then(|(state, _)| Ok((state, files::texts_in(execution.folder())?))) {
            Ok(found) => found,
            Err(error) => {
                execution.finish(TestResults::default(), &error.to_string(), code);
                return Ok(status);
            }
        };
        let counts = Counts { methods: self.program.method_count(), builders: state.builders.len() };
        let mut logs: Vec<Log> = texts.iter().map(|text| Log::parse(text, counts)).collect();
        // The admission check's files are no inputs. Otherwise a unit that looked at one would inherit the dependencies
        // of the unit that created it.
        for path in admission.stop.iter().chain(admission.deadline.as_ref().map(|deadline| &deadline.clock)) {
            for log in &mut logs {
                log.uses.retain(|used| used.operation.path() != Some(path));
            }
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
            has_own_main: platform == TestPlatform::TestingPlatform,
            runtimes: &self.frameworks[0].versions,
            is_filtered: arguments.is_filtered(),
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
        if status.success() {
            test_results.tolerate_failures();
        }
        execution.finish(test_results, "the recorder did not see it run", code);
        Ok(status)
    }

    /// Writes the recorder's instructions, and adds the variables that load it to the command.
    fn attach(
        &self,
        command: &mut Command,
        execution: &Execution<'_>,
        witness: &Witness,
        skipped: &BTreeSet<String>,
        idle: &BTreeSet<String>,
    ) -> Result<(SharedState, Attachment), Error> {
        let (state, attachment) = (SharedState::of(&self.program)?, self.hooks.attach(execution.folder())?);
        let name = self.invocation.request.assembly.file_stem().unwrap_or_default().to_string_lossy();
        // A unit of another shard is never run here, even if the filter names it.
        let own_skipped = execution.units().iter().filter(|unit| !unit.selected && !unit.is_elsewhere());
        let run_if_named = own_skipped.filter(|_| self.invocation.arguments.names_tests());
        let instructions = Instructions {
            hosts: &["testhost.dll".to_owned(), format!("{name}.dll"), name.into_owned()],
            witness: Some(witness),
            skipped: &Vec::from_iter(skipped.iter().map(String::as_str)),
            run_if_named: &Vec::from_iter(run_if_named.map(|unit| unit.name.as_str())),
            idle: &Vec::from_iter(idle.iter().map(String::as_str)),
            without_tests: self.without_tests(),
            is_self_test: false,
            split: &Vec::from_iter(self.listing.split_classes()),
            order: &self.order(execution),
            admission: self.admission(execution),
            replaced: &Vec::from_iter(attachment.variables.iter().map(|(name, _)| *name)),
        };
        instructions::write(execution.folder(), &self.program, &state, &instructions)?;
        command.envs(attachment.variables.clone());
        Ok((state, attachment))
    }
}
