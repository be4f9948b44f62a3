//! The binary's side of the hook protocol with the Gradle plugin, for one test task.

use ekstazi_adapter::{AdapterError, HookConnection};
use ekstazi_core::model::{CaseStatus, Mode};
use ekstazi_core::run::Run;

use super::{description, ending, triggers};
use crate::launch::common::{self, Commands};
use crate::launch::request::Request;
use crate::record::{Gate, Session, shards};
use crate::toolchain::Hook;

/// Any other executer may choose tests by itself, or run them on another machine.
const KNOWN_EXECUTERS: [&str; 2] = [
    "org.gradle.api.internal.tasks.testing.detection.DefaultTestExecuter",
    "org.gradle.testretry.internal.executer.RetryTestExecuter",
];

/// Answers the plugin. If ekstazi fails, the task runs unchanged and the build goes on.
pub fn serve(connection: &mut HookConnection<'_>, run: &Run) -> Result<(), AdapterError> {
    let request = Request::new(connection.read_until("select")?);
    let task = request.one("task").unwrap_or_default();
    let (session, mut commands) = common::chosen_or_nothing(select(&request, run), task, run);
    if run.options.mode == Mode::DryRun {
        commands = each("skip", request.all("class").map(|[class]| class));
        commands.extend(skip_gates(&request, |_| true));
        commands.extend([vec!["skip-definitions".into()], vec!["run-nothing".into()]]);
        for [folder] in request.all("definitions") {
            run.warn(format!("{task} would also run the tests that are defined in {folder}, which are never skipped"));
        }
    }
    let after = common::send_commands(connection, commands)?;
    if let Some(mut session) = session {
        common::report_ignored_commands(&mut session, &after, task, run);
        let skipped_some = !session.skipped().is_empty() || (session.skips_methods() && !after.has("not-skipped"));
        common::record(session, &ending::read(&after, skipped_some), task, run);
    }
    Ok(connection.send(["done"])?)
}

fn select<'a>(request: &Request, run: &'a Run) -> Result<(Option<Session<'a>>, Commands), AdapterError> {
    if let Some(reason) = request.one("unsupported") {
        return Err(reason.into());
    }
    if let Some(failure) = request.one("unreadable") {
        return Err(format!("its configuration cannot be read: {failure}").into());
    }
    if let Some([executer]) = request.all("executer").find(|[executer]| !KNOWN_EXECUTERS.contains(executer)) {
        return Err(format!("a plugin runs the tests through {executer}, which ekstazi does not support").into());
    }
    // `--test-dry-run` executes no test, so it must not change any record.
    if request.all("framework-option").any(|option| option == ["DryRun", "true"]) {
        common::leave_alone("a dry run only lists the tests", run);
        return Ok((None, Commands::new()));
    }
    let test_run = description::describe(request, &run.project.root);
    common::check_paths(&test_run, run)?;
    let session = Session::open_among(test_run, description::helpers(request), run)?;
    let mut commands = each("skip", session.skipped().iter().map(String::as_str));
    if session.skips_methods() {
        commands.push(vec!["skip-methods".into()]);
    }
    let skips_definitions = request.has("definitions") && !shards::leads(session.report(), run);
    // Tests without a class run in one shard only, unless a coverage gate needs them in every shard.
    if skips_definitions && triggers::gates(request).next().is_none() {
        commands.push(vec!["skip-definitions".into()]);
    }
    if shards::must_look_for_tests(session.report(), run) {
        commands.push(vec!["look-for-tests".into()]);
    }
    commands.extend(skip_gates(request, |gate| session.lowers_coverage(gate)));
    for case in session.skipped_cases() {
        if let CaseStatus::Skipped { why } = case.status {
            commands.push(vec!["skipped-case".into(), case.class, case.name, why]);
        }
    }
    commands.extend(each("next", session.order().into_iter()));
    if let Some(instructions) = session.instructions_file() {
        commands.push(vec!["argument".into(), common::agent_option(Hook::GradleAgent, instructions)?]);
    }
    Ok((Some(session), commands))
}

fn skip_gates(request: &Request, is_skipped: impl Fn(&Gate) -> bool) -> Commands {
    triggers::gates(request).filter(is_skipped).map(|gate| vec!["skip-gate".into(), gate.name]).collect()
}

fn each<'a>(command: &str, names: impl Iterator<Item = &'a str>) -> Commands {
    names.map(|name| vec![command.to_owned(), name.to_owned()]).collect()
}
