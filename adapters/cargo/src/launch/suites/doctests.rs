//! The doctests of a crate. They are one unit, since compiling takes most of their time, and editions before 2024 give
//! their programs no names.
//!
//! They depend on every file that rustdoc, the compiler, the linker and the doctests themselves read.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ekstazi_core::run::{Run, Suite};

use super::scope::{self, RECORDER};
use super::single_unit::{SingleUnit, Tracing, always_runs};
use super::triggers::Triggers;
use super::{diff_layout, global_inputs, named};
use crate::Error;
use crate::launch::command::compiler_arguments::CompilerArguments;
use crate::launch::command::harness_options::HarnessOptions;
use crate::launch::command::shared_libraries;
use crate::launch::run_configuration::RunConfiguration;
use crate::program::compilation::Compilation;
use crate::program::current::CurrentCode;
use crate::record::dependencies::doctests;
use crate::record::log::Hosts;

const NO_PRELOAD: &str =
    "LD_PRELOAD cannot name a path with a space or a colon, and both the cache and TMPDIR have one";

/// `command` starts rustdoc with these `arguments`.
pub fn run(
    run: &Run,
    configuration: &RunConfiguration,
    arguments: &CompilerArguments,
    target: Option<&str>,
    command: Command,
) -> Result<ExitStatus, Error> {
    let (libraries, features) = (arguments.libraries(), arguments.features());
    let scope = scope::of(
        "doctests",
        libraries.first().map_or(Path::new(""), PathBuf::as_path),
        &features,
        None,
        configuration,
    );
    let is_for_output = |word: &&OsString| word.to_string_lossy().starts_with("--diagnostic-width");
    let options: Vec<OsString> = arguments.words.iter().filter(|word| !is_for_output(word)).cloned().collect();
    let preparation = global_inputs::prepare(run, scope, configuration, target, &options);

    let preload = match configuration.why_untraceable(target) {
        Some(cause) => Err(cause),
        None => configuration.preload().ok_or(NO_PRELOAD.into()),
    };

    let code = CurrentCode::new(&configuration.target);
    let suite = Suite { noun: "doctest sets".into(), units: vec!["doctests".into()], recorder: RECORDER, workers: 1 };
    let notes = || {
        libraries.iter().map(|library| Compilation::path_for_library(&shared_libraries::original(library))).collect()
    };
    let mut choice = preparation.choose(suite, &code, |_, depth| diff_layout::of(configuration, notes(), depth))?;
    // rustdoc splits each value of `--test-args` at spaces.
    let given = arguments.values("--test-args");
    let given: Vec<OsString> = given.iter().flat_map(|words| words.split_whitespace()).map(Into::into).collect();
    let given = HarnessOptions::parse(&given);
    Triggers { has_name_filter: !given.filters.is_empty(), ..Triggers::default() }.apply_to(&mut choice)?;
    named::select_whole(&mut choice, &given.names);
    let tracing =
        preload.as_ref().map_or_else(|it| Tracing::Nothing(always_runs(it)), |_| Tracing::Hooks(Hosts::Doctests));
    let unit = SingleUnit { run, tracing, preload: preload.ok(), has_summary: given.chooses_format() };
    unit.execute(choice, command, &code, |log, execution, results| {
        doctests::check_all_reported(log, configuration.runner(target).first()).map_err(always_runs)?;
        let is_source = |path: &Path| path.starts_with(&run.project.root) && !configuration.is_output(path);
        doctests::keys(log, &libraries, run, execution.inputs(), is_source, results)
    })
}
