//! The doctests of a crate. They are selected [by item](by_item) where that is possible, and else as one unit.
//!
//! They depend on every file that rustdoc, the compiler, the linker and the doctests themselves read.

mod by_item;
mod filters;
mod listing;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ekstazi_base::Checksum;
use ekstazi_core::model::CurrentChecksums;
use ekstazi_core::run::{Choice, Execution, KeyId, Run, Suite, TestResults};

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
use crate::program::outline::Outline;
use crate::record::dependencies::doctests;
use crate::record::log::{Hosts, Log};

/// The unit of all the doctests of a crate.
const WHOLE: &str = "doctests";

const NO_PRELOAD: &str =
    "LD_PRELOAD cannot name a path with a space or a colon, and both the cache and TMPDIR have one";

/// One call of rustdoc that runs doctests.
struct Doctests<'a> {
    run: &'a Run,
    configuration: &'a RunConfiguration,
    arguments: &'a CompilerArguments,
    target: Option<&'a str>,
    command: &'a dyn Fn() -> Result<Command, Error>,
    /// The arguments that can change a result.
    options: Vec<OsString>,
    /// The arguments for the harness.
    given: HarnessOptions,
}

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
        None => configuration.preload().ok_or(NO_PRELOAD.into()),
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
        doctests.input_keys(log, execution, |_| false, results)
    })
}

impl<'a> Doctests<'a> {
    /// `compiled_with` is a checksum of the options for the library, where its file is no input.
    fn choose(
        &self,
        noun: &str,
        units: Vec<String>,
        compiled_with: Option<Checksum>,
        code: &dyn CurrentChecksums,
    ) -> Result<Choice<'a>, Error> {
        let (configuration, libraries) = (self.configuration, self.arguments.libraries());
        let output = libraries.first().map_or(Path::new(""), PathBuf::as_path);
        let scope = scope::of(WHOLE, output, &self.arguments.features(), None, configuration);
        let mut preparation = global_inputs::prepare(self.run, scope, configuration, self.target, &self.options);
        if compiled_with.is_some() {
            preparation.inputs.add_global("the library's options", compiled_with);
        }
        let suite = Suite { noun: noun.into(), units, recorder: RECORDER, workers: 1 };
        let notes =
            || libraries.iter().map(|it| Compilation::path_for_library(&shared_libraries::original(it))).collect();
        let mut choice = preparation.choose(suite, code, |_, depth| diff_layout::of(configuration, notes(), depth))?;
        Triggers { has_name_filter: !self.given.filters.is_empty(), ..Triggers::default() }.apply_to(&mut choice)?;
        Ok(choice)
    }

    /// The keys of all that was read, except the files that the tools read and that `is_compared` in another way.
    fn input_keys(
        &self,
        log: &Log,
        execution: &Execution,
        is_compared: impl Fn(&Path) -> bool,
        results: &mut TestResults,
    ) -> Result<Vec<KeyId>, String> {
        doctests::check_all_reported(log, self.configuration.runner(self.target).first()).map_err(always_runs)?;
        let is_source = |path: &Path| path.starts_with(&self.run.project.root) && !self.configuration.is_output(path);
        doctests::keys(
            log,
            &self.arguments.libraries(),
            self.run,
            execution.inputs(),
            (is_source, is_compared),
            results,
        )
    }
}

/// Whether this is a source that the outline covers, or what the compiler made of the library.
fn is_outlined(path: &Path, library: &Path, outline: &Outline) -> bool {
    let is_output =
        path.file_stem() == library.file_stem() && path.extension().is_some_and(|it| it == "rlib" || it == "rmeta");
    is_output || outline.files.iter().any(|file| ekstazi_base::normalised(file) == ekstazi_base::normalised(path))
}
