//! Runs the test host with the recorder in it, and finishes the execution from its logs.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::{Command, ExitStatus};

use ekstazi_core::config::Options;
use ekstazi_core::model::Reason;
use ekstazi_core::run::{Execution, TestResults};

use super::{Platform, Project, Request, pipe, status_of};
use crate::Error;
use crate::hooks::Attachment;
use crate::log::{Log, files};
use crate::plan::{self, Choice, WithoutTests};
use crate::program::Code;
use crate::state::State;
use crate::usage::survey;
use crate::usage::verdict::Evidence;

impl Project<'_> {
    pub(super) fn record(
        &self,
        mut execution: Execution<'_>,
        code: &Code<'_>,
        options: &Options,
        idle: &BTreeSet<String>,
    ) -> Result<ExitStatus, Error> {
        let Request { platform, arguments, .. } = self.request;
        let skipped = execution.units().iter().filter(|unit| !unit.selected);
        let skipped: BTreeSet<String> = skipped.map(|unit| unit.name.clone()).collect();
        let mut command = self.request.original.command();
        let gate = self.gate(&execution);
        let attached = self.attach(&mut command, &execution, &skipped, idle);
        if attached.is_err() {
            execution.ran_anyway(|_| Some(Reason::Forced { why: "the recorder could not be set up".into() }));
        } else if platform == Platform::TestingPlatform {
            command.env(pipe::EXECUTION_VARIABLE, pipe::execution_id());
        }
        let status = status_of(&mut command)?;
        let (state, texts) = match attached.and_then(|(state, _)| Ok((state, files::texts_in(execution.folder())?))) {
            Ok(found) => found,
            Err(error) => {
                execution.finish(TestResults::default(), &error.to_string(), code);
                return Ok(status);
            }
        };
        let counts = (self.program.method_count(), state.sites.len());
        let mut logs: Vec<Log> = texts.iter().map(|text| Log::parse(text, counts)).collect();
        // Whoever looked at the gate's files would inherit the one who made them.
        for path in gate.stop.iter().chain(gate.deadline.as_ref().map(|deadline| &deadline.clock)) {
            for log in &mut logs {
                log.uses.retain(|used| used.fields.last().is_none_or(|last| Path::new(last) != path));
            }
        }
        let status = self.excuse(status, &logs);
        let is_named = |unit: &str| logs.iter().any(|log| log.named.as_deref() == Some(unit));
        execution.ran_anyway(|unit| is_named(unit).then(|| Reason::Forced { why: "the filter names it".into() }));
        let evidence = Evidence {
            program: &self.program,
            state: &state,
            output: &self.output,
            listing: &self.listing,
            logs,
            runtimes: &self.frameworks[0].1,
            is_filtered: arguments.is_filtered(),
            is_retried: arguments.retries(),
            marks_idle_units: self.without_tests() != WithoutTests::Passes,
            has_succeeded: status.success(),
        };
        // A unit that the filter left nothing of keeps its records as they are.
        if evidence.is_filtered && (evidence.is_heard() || (status.success() && !texts.is_empty())) {
            execution.retain(|unit| evidence.has_tests_of(unit) || skipped.contains(unit));
        }
        let mut findings = evidence.findings(&execution, options);
        if evidence.is_complete() {
            findings.add_coverage(survey::of(&self.program, code, &evidence.logs));
        }
        if status.success() {
            findings.tolerate_failures();
        }
        execution.finish(findings, "the recorder did not see it", code);
        Ok(status)
    }

    /// Puts the recorder into the command, with the plan for it.
    fn attach(
        &self,
        command: &mut Command,
        execution: &Execution<'_>,
        skipped: &BTreeSet<String>,
        idle: &BTreeSet<String>,
    ) -> Result<(State, Attachment), Error> {
        let (state, attachment) = (State::of(&self.program)?, self.hooks.attach(execution.folder())?);
        let name = self.request.facts.assembly.file_stem().unwrap_or_default().to_string_lossy();
        // A named test of another shard runs there.
        let own_skipped = execution.units().iter().filter(|unit| !unit.selected && !unit.is_elsewhere());
        let run_if_named = own_skipped.filter(|_| self.request.arguments.name_tests());
        let choice = Choice {
            hosts: &["testhost.dll".to_owned(), format!("{name}.dll"), name.into_owned()],
            skipped: &Vec::from_iter(skipped.iter().map(String::as_str)),
            run_if_named: &Vec::from_iter(run_if_named.map(|unit| unit.name.as_str())),
            idle: &Vec::from_iter(idle.iter().map(String::as_str)),
            without_tests: self.without_tests(),
            is_self_test: false,
            split: &Vec::from_iter(self.listing.split_classes()),
            order: &self.order(execution),
            gate: self.gate(execution),
            replaced: &Vec::from_iter(attachment.variables.iter().map(|(name, _)| *name)),
        };
        plan::write(execution.folder(), &self.program, &state, &choice)?;
        command.envs(attachment.variables.clone());
        Ok((state, attachment))
    }
}
