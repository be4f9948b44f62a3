//! The binary's side of the conversation with the extension, for one execution of tests.

use std::collections::BTreeSet;
use std::fs;

use ekstazi_adapter::{AdapterError, HookConnection};
use ekstazi_core::config::Settings;
use ekstazi_core::model::{CoverageGate, Mode};
use ekstazi_core::run::Run;

use super::facts::Facts;
use super::gate::Gate;
use super::reports::Reports;
use super::{description, ending, last_failed, occasion, stale_reports, version};
use crate::exchange::{self, Orders};
use crate::jvm_options::quote;
use crate::toolchain::Hook;
use crate::{Error, Session, shards};

/// Answers the extension. After a failure of ours the execution is left as it was, and the build goes on.
pub fn serve(conversation: &mut HookConnection<'_>, run: &Run) -> Result<(), AdapterError> {
    let facts = Facts::new(conversation.read_until("select")?);
    let [plugin, ..] = facts.execution();
    let place = place(&facts);
    let (session, mut orders) = exchange::chosen_or_nothing(select(&facts, run), &place, run);
    if run.options.mode == Mode::DryRun {
        orders = vec![order(["skip-execution"]), order(["skip-verification"])];
        orders.extend(skip_gates(&facts));
        orders.extend(session.iter().flat_map(Session::unaffected).map(|class| order(["unaffected", class])));
    }
    if let Some(session) = session.as_ref().filter(|_| run.options.mode != Mode::DryRun) {
        let skipped = shards::skipped_tests(session.report()).filter(|unit| !unit.is_deferred());
        for error in stale_reports::remove(&facts, skipped.map(|unit| unit.name.as_str()), run.options.shard.is_some())
        {
            run.warn(error.to_string());
        }
    }
    let reports = Reports::before(&facts);
    let skips = orders.iter().any(|order| order[0] == "skip" || order[0] == "skip-methods");
    let after = exchange::carry_out(conversation, orders)?;
    if let Some(mut session) = session {
        exchange::note_refusals(&mut session, &after, plugin, run);
        let skipped_some = skips && !after.has("not-skipped");
        let ending = ending::judge(&facts, &after, &reports, skipped_some);
        let may_lack_tests = run.options.mode != Mode::DryRun && skipped_some && !ending.red;
        let ran_none = || ending.cases.map_or_else(|| !session.has_executed(), |cases| cases == 0);
        if may_lack_tests && shards::must_look_for_tests(session.report(), run) && ran_none() {
            conversation.send(["look-for-tests"])?;
        }
        exchange::record(session, &ending, &place, run);
    } else if last_failed::is_on(&facts) && run.options.mode != Mode::DryRun {
        last_failed::record_failures(&facts, ending::judge(&facts, &after, &reports, false), &place, run);
    }
    Ok(conversation.send(["done"])?)
}

fn select<'a>(facts: &Facts, run: &'a Run) -> Result<(Option<Session<'a>>, Orders), AdapterError> {
    if occasion::is_on(facts, "skipme") {
        exchange::leave_alone("ekstazi.skipme is set", run);
        return Ok((None, Orders::new()));
    }
    let [plugin, plugin_version, _] = facts.execution();
    version::check_maven(facts.one("maven").unwrap_or_default())?;
    version::check_plugin(plugin, plugin_version)?;
    if let Some(failure) = facts.one("unreadable") {
        return Err(format!("its configuration cannot be read: {failure}").into());
    }
    if facts.has("repeated") {
        return Ok((None, vec![order(["skip-execution"])]));
    }
    if last_failed::is_on(facts) {
        if !run.options.is_plain {
            run.warn(format!("runLastFailed chooses the tests of {}, so only failures are recorded", place(facts)));
        }
        return Ok((None, Orders::new()));
    }
    let mut test_run = description::describe(facts);
    if test_run.classes.is_empty() && test_run.runs_in_full.is_none() {
        return Ok((None, Orders::new()));
    }
    test_run.runs_in_full = test_run.runs_in_full.or_else(|| occasion::runs_in_full(facts, run.options.is_plain));
    if let (Some(gate), false) = (Gate::all(facts).first(), run.project.settings.coverage_gate == CoverageGate::Ignore)
    {
        test_run.runs_in_full.get_or_insert(gate.reason());
    }
    test_run.runs_in_full = test_run.runs_in_full.or_else(|| unread_settings(facts, run));
    let includes = format!("{}.includes", test_run.execution.split(':').next().unwrap_or_default());
    test_run.runs_only_match =
        occasion::names_a_test(facts) || facts.all("user-property").any(|[name, _]| name == includes);
    exchange::check_paths(&test_run, run)?;
    let classes = test_run.classes.clone();
    let session = Session::open(test_run, run)?;
    let skipped = session.skipped();

    let mut orders = vec![order(["remember"])];
    if !skipped.is_empty() {
        orders.extend(skipped.iter().map(|class| order(["skip", class])));
        orders.extend(open_packages(facts, &classes, &skipped, run)?);
    }
    if session.skips_methods() {
        orders.push(order(["skip-methods"]));
    }
    if session.may_be_partial() {
        orders.extend(skip_gates(facts));
    }
    // Any other order is the user's own, and may start from that of the scan.
    if facts.parameter("runOrder").is_none_or(|order| order.trim().eq_ignore_ascii_case("filesystem")) {
        orders.extend(session.order().into_iter().map(|class| order(["next", class])));
    }
    match (session.plan_file(), facts.one("in-process")) {
        (Some(plan), None) => orders.push(order(["arguments", &quote(&exchange::agent_option(Hook::Agent, plan)?)])),
        (Some(plan), Some("true")) => orders.push(order(["start-agent", &plan.to_string_lossy()])),
        _ => {}
    }
    Ok((Some(session), orders))
}

/// Names the execution in messages.
fn place(facts: &Facts) -> String {
    format!("{} in {}", facts.execution()[0], facts.one("module").unwrap_or_default())
}

/// The Java Ekstazi reads a module's own file too, which may name tests that must run.
fn unread_settings(facts: &Facts, run: &Run) -> Option<String> {
    let (root, module) = (&run.project.root, dunce::canonicalize(facts.path("basedir")?).ok()?);
    let inner = module.ancestors().take_while(|folder| folder.starts_with(root) && folder != root);
    let file = inner.map(|folder| folder.join(Settings::RC_FILE)).find(|file| file.is_file())?;
    Some(format!("{} is not read; move its keys to the one in {}", file.display(), root.display()))
}

fn order<const N: usize>(fields: [&str; N]) -> Vec<String> {
    fields.map(String::from).into()
}

fn skip_gates(facts: &Facts) -> Orders {
    Gate::all(facts).iter().map(|gate| order(["skip-gate", gate.module])).collect()
}

/// Surefire opens only the packages of the classes that it finds, and a test may inherit from a skipped one.
fn open_packages(facts: &Facts, classes: &[String], skipped: &BTreeSet<String>, run: &Run) -> Result<Orders, Error> {
    let Some([module, "patched"]) = facts.all("named-module").next() else { return Ok(Orders::new()) };
    let option = version::package_option(facts.execution()[1]);
    let lines: String =
        closed_packages(classes, skipped).map(|package| format!("{option} {module}/{package}=ALL-UNNAMED\n")).collect();
    // A file holds any number of them, where a command line does not.
    let file = run.scratch_folder()?.join("packages");
    fs::write(&file, lines).map_err(Error::file("write", &file))?;
    Ok(vec![order(["arguments", &quote(&format!("@{}", file.display()))])])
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
