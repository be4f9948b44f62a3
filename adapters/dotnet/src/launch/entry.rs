//! The launcher's entry point. It joins or starts a run and selects. If it cannot, it runs the original command
//! unchanged.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ekstazi_adapter::{AdapterError, ShimCall, status_of};
use ekstazi_base::expand_home;
use ekstazi_core::model::Mode;
use ekstazi_core::run::Run;

use super::arguments::Arguments;
use super::callers::{Caller, Callers};
use super::command::DRY_RUN_VARIABLE;
use super::original::Original;
use super::project::{Invocation, Project, run_whole};
use super::request::Request;
use super::{TestPlatform, bypassed};
use crate::error::Error;
use crate::toolchain::projects;

/// The variables whose paths are relative to the folder of the user's command. The launcher starts in another folder.
const PATH_VARIABLES: [&str; 3] = ["EKSTAZI_STORE", "EKSTAZI_JSON", "EKSTAZI_JUNIT"];

pub fn launch(platform: TestPlatform, call: &ShimCall<'_>) -> Result<ExitStatus, AdapterError> {
    let request = Request::read(call.arguments)?;
    bypassed::remove_note(&call.arguments[0]);
    let mut original = Original::of(platform, &request, &call.arguments[1..])?;
    let arguments = Arguments::parse(platform, &original.arguments);
    let only_informs = ["list-tests", "help", "info"].iter().any(|option| arguments.has(option));
    let is_for_dotnet_test = arguments.values("server").any(|name| name.eq_ignore_ascii_case("dotnettestcli"));
    if only_informs || (platform == TestPlatform::TestingPlatform && !is_for_dotnet_test) {
        return Ok(original.run()?);
    }
    let (callers, is_plain) = (Callers::find(), env::var_os(Run::FOLDER_VARIABLE).is_none_or(|it| it.is_empty()));
    // On VSTest our parent is an MSBuild node, which an earlier command may have left running. Its ancestors then say
    // nothing about this command.
    let dotnet_test = callers.dotnet_test().filter(|_| platform == TestPlatform::TestingPlatform);
    if is_plain {
        if let Some(mut again) = with_absolute_paths(&request.start) {
            return status_of(&mut again);
        }
        // `dotnet test` shows what we print only if we fail.
        original.error_output = dotnet_test.and_then(Caller::share_console);
    }
    let fall_back = |error: &dyn std::fmt::Display| {
        format!("{error}\nevery test of {} runs, and nothing is recorded", request.project.display())
    };
    let run = match (call.enter)(&build_root(&request, dotnet_test)) {
        Ok(Some(run)) => run,
        Err(error) if env::var_os(DRY_RUN_VARIABLE).is_some() => return Err(error),
        Err(error) => {
            eprintln!("warning: {}", fall_back(&error));
            bypassed::mark_explained();
            return Ok(original.run()?);
        }
        Ok(None) => return Ok(original.run()?),
    };
    let release = request.release.map(String::from).or_else(|| callers.release());
    let invocation = Invocation {
        platform,
        request: &request,
        original: &original,
        arguments: &arguments,
        counts_tests: dotnet_test.is_some_and(|caller| caller.has("minimum-expected-tests")),
        release: release.as_deref(),
    };
    let result = match Project::of(invocation, &run) {
        Ok(project) => project.select(&run),
        Err(error) => run_whole(invocation, &run, &error.to_string()),
    };
    match result {
        // These errors occur before any test has started, so no test runs twice.
        Err(Error::Core(error)) if run.options.mode != Mode::DryRun => {
            run.warn(fall_back(&error));
            Ok(original.run()?)
        }
        result => Ok(result?),
    }
}

/// The root that `ekstazi run` would find for the same command.
fn build_root(request: &Request, dotnet_test: Option<&Caller>) -> PathBuf {
    let target = request.solution.as_ref().unwrap_or(&request.project);
    let rebuilt = ["dotnet".into(), "test".into(), target.into()];
    projects::root(&request.start, dotnet_test.map_or(&rebuilt, |caller| &caller.words))
}

/// A command that starts this process again with absolute paths, if one of [`PATH_VARIABLES`] is relative.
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
