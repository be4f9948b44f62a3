//! The steps that are the same in the conversation with every build tool. No failure in them stops the build.

use std::path::Path;

use ekstazi_adapter::{AdapterError, HookConnection};
use ekstazi_base::{Error, user_cache};
use ekstazi_core::model::Mode;
use ekstazi_core::run::Run;

use crate::facts::Facts;
use crate::toolchain::Hook;
use crate::{Ending, Session, TestRun, launcher};

/// What the build tool's hook is told to do before the tests start.
pub type Orders = Vec<Vec<String>>;

/// What was chosen for the execution at `place`. After a failure it is nothing, so that every test runs.
pub fn chosen_or_nothing<T: Default>(choice: Result<T, AdapterError>, place: &str, run: &Run) -> T {
    choice.unwrap_or_else(|error| {
        let outcome = if run.options.mode == Mode::DryRun { "would run" } else { "runs" };
        run.warn(format!("{place} {outcome} every test and records none: {error}"));
        T::default()
    })
}

/// Refuses an execution whose JVM could not open the agent or its plan, and so would not start.
pub fn check_paths(test_run: &TestRun, run: &Run) -> Result<(), crate::Error> {
    let encoding = test_run.default_properties.get("sun.jnu.encoding");
    let is_utf8 = encoding.is_none_or(|encoding| encoding == "UTF-8")
        && launcher::has_utf8_locale(|name| test_run.variables.get(name).cloned());
    launcher::check_paths(run, is_utf8)
}

/// Says why an execution is left alone at the user's own wish. A plain command needs no word of that.
pub fn leave_alone(why: &str, run: &Run) {
    if !run.options.is_plain {
        run.warn(format!("{why}, so no test is skipped or recorded"));
    }
}

/// The option that starts an agent with this plan.
pub fn agent_option(agent: Hook, plan: &Path) -> Result<String, crate::Error> {
    let jar = agent.jar(&user_cache()?)?;
    // A JVM that misses its agent does not start, which would turn the build red.
    jar.metadata().map_err(Error::file("find", &jar))?;
    Ok(format!("-javaagent:{}={}", jar.display(), plan.display()))
}

/// Gives the orders, waits for the tests, and returns the facts from after them.
pub fn carry_out(conversation: &mut HookConnection<'_>, orders: Orders) -> Result<Facts, Error> {
    for order in orders {
        conversation.send(order)?;
    }
    conversation.send(["go"])?;
    Ok(Facts::new(conversation.read_until("finish")?))
}

/// Takes note of the orders that `runner` did not obey.
pub fn note_refusals(session: &mut Session<'_>, after: &Facts, runner: &str, run: &Run) {
    if let Some(reason) = after.one("not-skipped") {
        session.skip_nothing(&format!("{runner} could not be made to skip: {reason}"));
    }
    if let Some(reason) = after.one("not-ordered") {
        run.warn(format!("{runner} ran the tests in its own order: {reason}"));
    }
}

/// Records the execution at `place`.
pub fn record(session: Session<'_>, ending: &Ending, place: &str, run: &Run) {
    if let Err(error) = session.finish(ending) {
        run.warn(format!("{place} was not recorded: {error}"));
    }
}
