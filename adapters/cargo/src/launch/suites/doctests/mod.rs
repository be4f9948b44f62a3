//! The doctests of a crate. They are selected [by item](by_item) where that is possible, and else as one unit.
//!
//! They depend on every file that rustdoc, the compiler, the linker and the doctests themselves read.

mod by_item;
mod call;
mod filters;
mod links;
mod listing;

use std::ffi::OsString;
use std::process::{Command, ExitStatus};

use ekstazi_core::run::Run;

use super::named;
use super::single_unit::{SingleUnit, Tracing, always_runs};
use crate::Error;
use crate::launch::command::compiler_arguments::CompilerArguments;
use crate::launch::command::harness_options::HarnessOptions;
use crate::launch::run_configuration::RunConfiguration;
use crate::program::current::CurrentCode;
use crate::record::log::Hosts;
use call::{Doctests, WHOLE};

/// `command` starts rustdoc with these `arguments`.
pub fn run(
    run: &Run,
    configuration: &RunConfiguration,
    arguments: &CompilerArguments,
    target: Option<&str>,
    command: &dyn Fn() -> Result<Command, Error>,
) -> Result<ExitStatus, Error> {
    let is_for_output = |word: &&OsString| word.to_string_lossy().starts_with("--diagnostic-width");
    let options = arguments.words.iter().filter(|word| !is_for_output(word)).cloned().collect();
    // rustdoc splits each value of `--test-args` at spaces.
    let given = arguments.values("--test-args");
    let given: Vec<OsString> = given.iter().flat_map(|words| words.split_whitespace()).map(Into::into).collect();
    let shows_output = given.iter().any(|word| word == "--nocapture" || word == "--no-capture");
    let doctests =
        Doctests { run, configuration, arguments, target, command, options, given: HarnessOptions::parse(&given) };
    let preload = match configuration.why_untraceable(target) {
        Some(cause) => Err(cause),
        None => configuration.preload(),
    };
    let can_split =
        preload.is_ok() && doctests.given.filters.is_empty() && !shows_output && !doctests.given.chooses_format();
    if let Some(library) = can_split.then(|| by_item::Library::of(&doctests)).flatten() {
        return library.run(&doctests);
    }
    let code = CurrentCode::new(&configuration.target);
    let mut choice = doctests.choose("doctest sets", vec![WHOLE.into()], None, &code)?;
    named::select_whole(&mut choice, &doctests.given.names);
    let tracing =
        preload.as_ref().map_or_else(|it| Tracing::Nothing(always_runs(it)), |_| Tracing::Hooks(Hosts::Doctests));
    let unit = SingleUnit { run, tracing, preload: preload.ok(), has_summary: doctests.given.chooses_format() };
    unit.execute(choice, command()?, &code, |log, execution, results| {
        doctests.input_keys((log, true), execution, |_| false, results)
    })
}
