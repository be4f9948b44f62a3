//! The start of a launcher: it finds the run that it belongs to, or else leaves the tests alone.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ekstazi_adapter::{AdapterError, ShimCall};
use ekstazi_base::expand_home;
use ekstazi_core::model::Mode;
use ekstazi_core::run::Run;

use super::arguments::Arguments;
use super::callers::{Caller, Callers};
use super::facts::Facts;
use super::original::Original;
use super::{Platform, Project, Request, bypassed, run_whole, status_of};
use crate::Error;
use crate::command_line::{self, PLAN_VARIABLE};

/// The variables that hold a path which the user means from their own folder, and not from ours.
const PATH_VARIABLES: [&str; 2] = ["EKSTAZI_STORE", "EKSTAZI_JSON"];

pub fn launch(platform: Platform, call: &ShimCall<'_>) -> Result<ExitStatus, AdapterError> {
    let facts = Facts::read(call.arguments)?;
    bypassed::remove_note(&call.arguments[0]);
    let mut original = Original::of(platform, &facts, &call.arguments[1..])?;
    let arguments = Arguments::parse(platform, &original.arguments);
    let only_informs = ["list-tests", "help", "info"].iter().any(|option| arguments.has(option));
    let is_for_dotnet_test = arguments.values("server").any(|name| name.eq_ignore_ascii_case("dotnettestcli"));
    if only_informs || (platform == Platform::TestingPlatform && !is_for_dotnet_test) {
        return Ok(original.run()?);
    }
    let (callers, is_plain) = (Callers::find(), env::var_os(Run::FOLDER_VARIABLE).is_none_or(|it| it.is_empty()));
    // On VSTest, MSBuild stands between, and may be a process that an earlier command left.
    let dotnet_test = callers.dotnet_test().filter(|_| platform == Platform::TestingPlatform);
    if is_plain {
        if let Some(mut again) = with_absolute_paths(&facts.start) {
            return Ok(status_of(&mut again)?);
        }
        // `dotnet test` shows what we print only if we fail.
        original.error_output = dotnet_test.and_then(Caller::share_console);
    }
    let fall_back = |error: &dyn std::fmt::Display| {
        format!("{error}\nevery test of {} runs, and nothing is recorded", facts.project.display())
    };
    let run = match (call.enter)(&build_root(&facts, dotnet_test)) {
        Ok(Some(run)) => run,
        Err(error) if env::var_os(PLAN_VARIABLE).is_some() => return Err(error),
        Err(error) => {
            eprintln!("warning: {}", fall_back(&error));
            bypassed::mark_explained();
            return Ok(original.run()?);
        }
        Ok(None) => return Ok(original.run()?),
    };
    let request = Request {
        platform,
        facts: &facts,
        original: &original,
        arguments: &arguments,
        counts_tests: dotnet_test.is_some_and(|caller| caller.has("minimum-expected-tests")),
        is_release: facts.is_release || callers.make_a_release(),
    };
    let result = match Project::of(request, &run) {
        Ok(project) => project.select(&run),
        Err(error) => run_whole(request, &run, &error.to_string()),
    };
    match result {
        // These come before any test has started.
        Err(Error::Core(error)) if run.options.mode != Mode::DryRun => {
            run.warn(fall_back(&error));
            Ok(original.run()?)
        }
        result => Ok(result?),
    }
}

/// The root that `ekstazi run` would find for the same command.
fn build_root(facts: &Facts, dotnet_test: Option<&Caller>) -> PathBuf {
    let target = facts.solution.as_ref().unwrap_or(&facts.project);
    let rebuilt = ["dotnet".into(), "test".into(), target.into()];
    command_line::root(&facts.start, dotnet_test.map_or(&rebuilt, |caller| &caller.words))
}

/// This process once more, if one of those paths is relative.
fn with_absolute_paths(start: &Path) -> Option<Command> {
    let absolute = |name: &'static str| {
        let path = expand_home(env::var_os(name).filter(|value| !value.is_empty() && value != "-")?).ok()?;
        Some((name, std::path::absolute(start.join(&path)).ok().filter(|_| path.is_relative())?))
    };
    let paths: Vec<_> = PATH_VARIABLES.into_iter().filter_map(absolute).collect();
    let mut again = Command::new(env::current_exe().ok().filter(|_| !paths.is_empty())?);
    again.args(env::args_os().skip(1)).envs(paths);
    Some(again)
}
