//! The rustdoc shim. It restores the user's runner, and hands a run of doctests to their suite.

use std::process::{Command, ExitStatus};

use ekstazi_adapter::{ShimCall, status_of};

use super::fallback::with_run;
use crate::Error;
use crate::launch::command::compiler_arguments::CompilerArguments;
use crate::launch::command::harness_options::runs_tests;
use crate::launch::command::shared_libraries;
use crate::launch::run_configuration::RunConfiguration;
use crate::launch::suites::doctests;

/// The call's arguments are rustdoc's.
pub fn run(call: &ShimCall<'_>) -> Result<ExitStatus, Error> {
    let Ok(configuration) = RunConfiguration::current() else {
        return status_of(Command::new("rustdoc").args(call.arguments));
    };
    let mut arguments = CompilerArguments::expand(call.arguments, str::to_owned);
    let target = arguments.values("--target").pop();
    // Cargo passes the runner shim to rustdoc, but doctests need the user's own runner, or none.
    for (tool, word) in [("--test-runtool", "--test-runtool-arg"), ("--runtool", "--runtool-arg")] {
        if !arguments.values(tool).is_empty() {
            arguments.remove(tool);
            let options = [tool].into_iter().chain(std::iter::repeat(word));
            arguments.words.extend(
                options.zip(configuration.runner(target.as_deref())).map(|(it, value)| format!("{it}={value}").into()),
            );
        }
    }
    if configuration.has_probes {
        use_kept_libraries(&mut arguments);
    }
    let command = || {
        let mut command = configuration.users_command(&configuration.rustdoc);
        arguments.add_to(&mut command, &configuration.folder).map(|()| command)
    };
    let plain = || status_of(&mut command()?);
    if !arguments.has("--test") || !runs_tests(&arguments.values("--test-args")) {
        return plain();
    }
    with_run((call.join)().map(Some), plain, |run| {
        doctests::run(run, &configuration, &arguments, target.as_deref(), &command)
    })
}

/// Points rustdoc to the kept copies of shared libraries, in case a test has replaced the originals.
fn use_kept_libraries(arguments: &mut CompilerArguments) {
    for word in &mut arguments.words {
        let Some((name, library)) = word.to_str().and_then(|word| word.split_once('=')) else { continue };
        let kept = shared_libraries::kept(library.as_ref());
        if library.ends_with(".rlib") && kept.is_file() {
            *word = format!("{name}={}", kept.display()).into();
        }
    }
    let searched = arguments.dependency_folders().into_iter();
    for folder in searched.map(|folder| folder.join(shared_libraries::KEPT)).filter(|folder| folder.is_dir()) {
        arguments.words.push(format!("-Ldependency={}", folder.display()).into());
    }
}
