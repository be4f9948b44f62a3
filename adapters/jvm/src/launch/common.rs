//! The steps of the hook protocol that Maven and Gradle share. A failure in them never stops the build.

use std::path::Path;

use ekstazi_adapter::{AdapterError, HookConnection};
use ekstazi_base::{Error, user_cache};
use ekstazi_core::model::CaseReport;
use ekstazi_core::model::Mode;
use ekstazi_core::run::Run;

use super::request::Request;
use crate::build_tool::jvm;
use crate::build_tool::jvm_options::JvmOptions;
use crate::record::{CoverageAgent, Ending, Session, TestRun};
use crate::toolchain::Hook;

/// What the build tool's hook must do before the tests start. Each command is one line of fields.
pub type Commands = Vec<Vec<String>>;

/// Unwraps a selection. After a failure it warns and gives the default, which skips nothing. `label` names the
/// execution.
pub fn chosen_or_nothing<T: Default>(choice: Result<T, AdapterError>, label: &str, run: &Run) -> T {
    choice.unwrap_or_else(|error| {
        let outcome = if run.options.mode == Mode::DryRun { "would run" } else { "runs" };
        run.warn(format!("{label} {outcome} every test and records none: {error}"));
        T::default()
    })
}

/// Fails if the tests' JVM could not open the agent or its instructions, and so would not start.
pub fn check_paths(test_run: &TestRun, run: &Run) -> Result<(), crate::Error> {
    let encoding = test_run.default_properties.get("sun.jnu.encoding");
    let is_utf8 = encoding.is_none_or(|encoding| encoding == "UTF-8")
        && jvm::has_utf8_locale(|name| test_run.variables.get(name).cloned());
    jvm::check_paths(run, is_utf8)
}

/// Says why ekstazi does nothing in an execution, when the user asked for that. Under a plain command it is silent.
pub fn leave_alone(why: &str, run: &Run) {
    if !run.options.is_plain {
        run.warn(format!("{why}, so no test is skipped or recorded"));
    }
}

/// The agent among a JVM's options that measures coverage.
pub fn coverage_agent(options: &JvmOptions) -> Option<CoverageAgent> {
    let (name, settings) = options.coverage_agents.last()?;
    let is = |key: &str, usual: &str| settings.get(key).is_none_or(|value| value.eq_ignore_ascii_case(usual));
    Some(match (&options.coverage_agents[..], &options.outputs[..]) {
        ([_], [file]) if is("output", "file") && is("dumponexit", "true") => {
            CoverageAgent::Jacoco { file: file.clone(), appends: is("append", "true") }
        }
        ([_], [_]) => CoverageAgent::Other("JaCoCo without a data file".to_owned()),
        _ => CoverageAgent::Other(name.clone()),
    })
}

/// The JVM option that starts the agent with these instructions.
pub fn agent_option(agent: Hook, instructions: &Path) -> Result<String, crate::Error> {
    let jar = agent.jar(&user_cache()?)?;
    // A JVM whose agent is missing does not start, which would fail the build.
    jar.metadata().map_err(Error::file("find", &jar))?;
    Ok(format!("-javaagent:{}={}", jar.display(), instructions.display()))
}

/// Sends the commands, waits for the tests to end, and returns the hook's second request, which says how they ended.
pub fn send_commands(connection: &mut HookConnection<'_>, commands: Commands) -> Result<Request, Error> {
    for command in commands {
        connection.send(command)?;
    }
    connection.send(["go"])?;
    Ok(Request::new(connection.read_until("finish")?))
}

/// Warns of the commands that the hook could not carry out in `runner`, and corrects the report.
pub fn report_ignored_commands(session: &mut Session<'_>, after: &Request, runner: &str, run: &Run) {
    if let Some(reason) = after.one("not-skipped") {
        session.skip_nothing(&format!("{runner} could not be made to skip: {reason}"));
    }
    if let Some(reason) = after.one("not-ordered") {
        run.warn(format!("{runner} ran the tests in its own order: {reason}"));
    }
}

/// Records the execution, and warns if that fails.
///
/// Returns the cases of the tests that did not run.
pub fn record(session: Session<'_>, ending: &Ending, label: &str, run: &Run) -> Vec<CaseReport> {
    session
        .finish(ending)
        .inspect_err(|error| run.warn(format!("{label} was not recorded: {error}")))
        .unwrap_or_default()
}
