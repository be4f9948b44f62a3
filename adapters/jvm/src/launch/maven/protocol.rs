//! The binary's side of the hook protocol with the Maven extension, for one execution of tests.

use std::collections::BTreeSet;
use std::fs;

use ekstazi_adapter::{AdapterError, HookConnection};
use ekstazi_core::model::Mode;
use ekstazi_core::run::Run;

use super::reports::Reports;
use super::{coverage_gate, description, ending, last_failed, skipped_reports, stale_reports, triggers};
use crate::Error;
use crate::build_tool::jvm_options::quote;
use crate::build_tool::maven::version;
use crate::launch::common::{self, Commands};
use crate::launch::request::Request;
use crate::record::{Gate, Session, shards};
use crate::toolchain::Hook;

/// Answers the extension. If ekstazi fails, the execution runs unchanged and the build goes on.
pub fn serve(connection: &mut HookConnection<'_>, run: &Run) -> Result<(), AdapterError> {
    let request = Request::new(connection.read_until("select")?);
    let [plugin, ..] = request.execution();
    let label = label(&request);
    let (session, mut commands) = common::chosen_or_nothing(select(&request, run), &label, run);
    if run.options.mode == Mode::DryRun {
        // `ekstazi select` must leave out a repeated execution, as the build will. The goal `predict` must remember
        // nothing, since the tests may really run later in the same build.
        commands.retain(|command| command[0] == "remember" && !run.options.is_plain);
        commands.extend([command(["skip-execution"]), command(["skip-verification"])]);
        commands.extend(skip_gates(&request, |_| true));
        commands.extend(session.iter().flat_map(Session::unaffected).map(|class| command(["unaffected", class])));
    }
    if let Some(session) = session.as_ref().filter(|_| run.options.mode != Mode::DryRun) {
        let skipped = shards::skipped_tests(session.report()).filter(|unit| !unit.is_deferred());
        for error in
            stale_reports::remove(&request, skipped.map(|unit| unit.name.as_str()), run.options.shard.is_some())
        {
            run.warn(error.to_string());
        }
    }
    let reports = Reports::before(&request);
    let skips = commands.iter().any(|command| command[0] == "skip" || command[0] == "skip-methods");
    let after = common::send_commands(connection, commands)?;
    if let Some(mut session) = session {
        common::report_ignored_commands(&mut session, &after, plugin, run);
        let skipped_some = skips && !after.has("not-skipped");
        let ending = ending::read(&request, &after, &reports, skipped_some);
        let may_lack_tests = run.options.mode != Mode::DryRun && skipped_some && !ending.is_failure;
        let ran_none = || ending.cases.map_or_else(|| !session.has_executed(), |cases| cases == 0);
        if may_lack_tests && shards::must_look_for_tests(session.report(), run) && ran_none() {
            connection.send(["look-for-tests"])?;
        }
        let skipped = common::record(session, &ending, &label, run);
        if run.options.mode != Mode::DryRun
            && ending.cases.is_some()
            && let Err(error) = skipped_reports::write(&reports, &skipped)
        {
            run.warn(error.to_string());
        }
    } else if last_failed::is_on(&request) && run.options.mode != Mode::DryRun {
        last_failed::record_failures(&request, ending::read(&request, &after, &reports, false), &label, run);
    }
    Ok(connection.send(["done"])?)
}

fn select<'a>(request: &Request, run: &'a Run) -> Result<(Option<Session<'a>>, Commands), AdapterError> {
    if triggers::is_on(request, "skipme") {
        common::leave_alone("ekstazi.skipme is set", run);
        return Ok((None, Commands::new()));
    }
    let [plugin, plugin_version, _] = request.execution();
    version::check_maven(request.one("maven").unwrap_or_default())?;
    version::check_plugin(plugin, plugin_version)?;
    if let Some(failure) = request.one("unreadable") {
        return Err(format!("its configuration cannot be read: {failure}").into());
    }
    if request.has("repeated") {
        return Ok((None, vec![command(["skip-execution"])]));
    }
    if last_failed::is_on(request) {
        if !run.options.is_plain {
            run.warn(format!("runLastFailed chooses the tests of {}, so only failures are recorded", label(request)));
        }
        return Ok((None, Commands::new()));
    }
    let mut test_run = description::describe(request);
    // An execution with no listed class may still run tests, as with a suite file. The user is then told why.
    if test_run.classes.is_empty() && test_run.triggers.iter().all(|trigger| run.policy(trigger).may_skip) {
        return Ok((None, Commands::new()));
    }
    test_run.triggers.extend(triggers::of_build(request, &run.project.root));
    let includes = format!("{}.includes", test_run.execution.split(':').next().unwrap_or_default());
    test_run.runs_only_match =
        triggers::names_a_test(request) || request.all("user-property").any(|[name, _]| name == includes);
    common::check_paths(&test_run, run)?;
    let classes = test_run.classes.clone();
    let session = Session::open(test_run, run)?;
    let skipped = session.skipped();

    let mut commands = vec![command(["remember"])];
    if !skipped.is_empty() {
        commands.extend(skipped.iter().map(|class| command(["skip", class])));
        commands.extend(open_packages(request, &classes, &skipped, run)?);
    }
    if session.skips_methods() {
        commands.push(command(["skip-methods"]));
    }
    commands.extend(skip_gates(request, |gate| session.lowers_coverage(gate)));
    // Any other `runOrder` is the user's choice. It may be derived from the order of the scan, so that stays unchanged.
    if request.parameter("runOrder").is_none_or(|it| it.trim().eq_ignore_ascii_case("filesystem")) {
        commands.extend(session.order().into_iter().map(|class| command(["next", class])));
    }
    match (session.instructions_file(), request.one("in-process")) {
        (Some(instructions), None) => {
            commands.push(command(["arguments", &quote(&common::agent_option(Hook::Agent, instructions)?)]))
        }
        (Some(instructions), Some("true")) => commands.push(command(["start-agent", &instructions.to_string_lossy()])),
        _ => {}
    }
    Ok((Some(session), commands))
}

/// Names the execution in messages.
fn label(request: &Request) -> String {
    format!("{} in {}", request.execution()[0], request.one("module").unwrap_or_default())
}

fn command<const N: usize>(fields: [&str; N]) -> Vec<String> {
    fields.map(String::from).into()
}

fn skip_gates(request: &Request, is_skipped: impl Fn(&Gate) -> bool) -> Commands {
    let skipped = coverage_gate::all(request).filter(|(_, gate)| is_skipped(gate));
    skipped.map(|(module, _)| command(["skip-gate", module])).collect()
}

/// On the module path, Surefire opens only the packages of the classes that it finds. A running test may inherit from a
/// skipped class, so the skipped packages are opened too.
fn open_packages(
    request: &Request,
    classes: &[String],
    skipped: &BTreeSet<String>,
    run: &Run,
) -> Result<Commands, Error> {
    let Some([module, "patched"]) = request.all("named-module").next() else { return Ok(Commands::new()) };
    let option = version::package_option(request.execution()[1]);
    let lines: String =
        closed_packages(classes, skipped).map(|package| format!("{option} {module}/{package}=ALL-UNNAMED\n")).collect();
    // An argument file has no limit on its length, unlike a command line.
    let file = run.scratch_folder()?.join("packages");
    fs::write(&file, lines).map_err(Error::file("write", &file))?;
    Ok(vec![command(["arguments", &quote(&format!("@{}", file.display()))])])
}

/// The packages in which every class is skipped.
fn closed_packages<'a>(classes: &'a [String], skipped: &'a BTreeSet<String>) -> impl Iterator<Item = &'a str> {
    let package = |class: &'a String| Some(class.rsplit_once('.')?.0);
    let open: BTreeSet<_> = classes.iter().filter(|class| !skipped.contains(*class)).filter_map(package).collect();
    let affected: BTreeSet<_> = skipped.iter().filter_map(package).collect();
    affected.into_iter().filter(move |package| !open.contains(package))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_closes_only_when_all_its_tests_are_skipped() {
        let classes = ["a.OneTest", "a.TwoTest", "a.b.ThreeTest", "a.b.FourTest"].map(String::from);
        let skipped = classes[1..].iter().cloned().collect();
        assert_eq!(closed_packages(&classes, &skipped).collect::<Vec<_>>(), ["a.b"]);
    }
}
