//! The binary's side of the conversation with the plugin, for one test task.

use ekstazi_adapter::{AdapterError, HookConnection};
use ekstazi_core::model::Mode;
use ekstazi_core::run::Run;

use super::{description, ending, obstacles};
use crate::exchange::{self, Orders};
use crate::facts::Facts;
use crate::toolchain::Hook;
use crate::{Session, shards};

/// Any other executer may choose tests by itself, or run them on another machine.
const KNOWN_EXECUTERS: [&str; 2] = [
    "org.gradle.api.internal.tasks.testing.detection.DefaultTestExecuter",
    "org.gradle.testretry.internal.executer.RetryTestExecuter",
];

/// Answers the plugin. After a failure of ours the task is left as it was, and the build goes on.
pub fn serve(conversation: &mut HookConnection<'_>, run: &Run) -> Result<(), AdapterError> {
    let facts = Facts::new(conversation.read_until("select")?);
    let task = facts.one("task").unwrap_or_default();
    let (session, mut orders) = exchange::chosen_or_nothing(select(&facts, run), task, run);
    if run.options.mode == Mode::DryRun {
        orders = each("skip", facts.all("class").map(|[class]| class));
        orders.extend(each("skip-gate", obstacles::gates(&facts)));
        orders.extend([vec!["skip-definitions".into()], vec!["run-nothing".into()]]);
        for [folder] in facts.all("definitions") {
            run.warn(format!("{task} would also run the tests that are defined in {folder}, which are never skipped"));
        }
    }
    let after = exchange::carry_out(conversation, orders)?;
    if let Some(mut session) = session {
        exchange::note_refusals(&mut session, &after, task, run);
        let skipped_some = !session.skipped().is_empty() || (session.skips_methods() && !after.has("not-skipped"));
        exchange::record(session, &ending::judge(&after, skipped_some), task, run);
    }
    Ok(conversation.send(["done"])?)
}

fn select<'a>(facts: &Facts, run: &'a Run) -> Result<(Option<Session<'a>>, Orders), AdapterError> {
    if let Some(reason) = facts.one("unsupported") {
        return Err(reason.into());
    }
    if let Some(failure) = facts.one("unreadable") {
        return Err(format!("its configuration cannot be read: {failure}").into());
    }
    if let Some([executer]) = facts.all("executer").find(|[executer]| !KNOWN_EXECUTERS.contains(executer)) {
        return Err(format!("a plugin runs them through {executer}, which is not supported").into());
    }
    // It executes no test, so it neither proves nor refutes a record.
    if facts.all("framework-option").any(|option| option == ["DryRun", "true"]) {
        exchange::leave_alone("a dry run only lists the tests", run);
        return Ok((None, Orders::new()));
    }
    let mut test_run = description::describe(facts, &run.project.root);
    test_run.runs_in_full = test_run.runs_in_full.or_else(|| obstacles::to_skipping(facts, run));
    exchange::check_paths(&test_run, run)?;
    let session = Session::open_among(test_run, description::helpers(facts), run)?;
    let mut orders = each("skip", session.skipped().iter().map(String::as_str));
    if session.skips_methods() {
        orders.push(vec!["skip-methods".into()]);
    }
    let skips_definitions = facts.has("definitions") && !shards::leads(session.report(), run);
    // A coverage gate needs them in every shard.
    if skips_definitions && obstacles::gates(facts).next().is_none() {
        orders.push(vec!["skip-definitions".into()]);
    }
    if shards::must_look_for_tests(session.report(), run) {
        orders.push(vec!["look-for-tests".into()]);
    }
    // A gate that is still planned then has been waived.
    if session.may_be_partial() {
        orders.extend(each("skip-gate", obstacles::gates(facts)));
    }
    orders.extend(each("next", session.order().into_iter()));
    if let Some(plan) = session.plan_file() {
        orders.push(vec!["argument".into(), exchange::agent_option(Hook::GradleAgent, plan)?]);
    }
    Ok((Some(session), orders))
}

fn each<'a>(order: &str, names: impl Iterator<Item = &'a str>) -> Orders {
    names.map(|name| vec![order.to_owned(), name.to_owned()]).collect()
}
