//! One call of rustdoc, and the steps that are the same whether or not its doctests are told apart.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use ekstazi_base::Checksum;
use ekstazi_core::model::CurrentChecksums;
use ekstazi_core::run::{Choice, Execution, KeyId, Run, Suite, TestResults};

use crate::Error;
use crate::launch::command::compiler_arguments::CompilerArguments;
use crate::launch::command::harness_options::HarnessOptions;
use crate::launch::command::shared_libraries;
use crate::launch::run_configuration::RunConfiguration;
use crate::launch::suites::scope::{self, RECORDER};
use crate::launch::suites::single_unit::always_runs;
use crate::launch::suites::triggers::Triggers;
use crate::launch::suites::{diff_layout, global_inputs};
use crate::program::compilation::Compilation;
use crate::program::outline::Outline;
use crate::record::dependencies::doctests;
use crate::record::log::Log;

/// The unit of all the doctests of a crate.
pub const WHOLE: &str = "doctests";

/// One call of rustdoc that runs doctests.
pub struct Doctests<'a> {
    pub run: &'a Run,
    pub configuration: &'a RunConfiguration,
    pub arguments: &'a CompilerArguments,
    pub target: Option<&'a str>,
    pub command: &'a dyn Fn() -> Result<Command, Error>,
    /// The arguments that can change a result.
    pub options: Vec<OsString>,
    /// The arguments for the harness.
    pub given: HarnessOptions,
}

impl<'a> Doctests<'a> {
    /// `compiled_with` is a checksum of the options for the library, where its file is no input.
    pub fn choose(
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
    pub fn input_keys(
        &self,
        (log, may_bypass_hooks): (&Log, bool),
        execution: &Execution,
        is_compared: impl Fn(&Path) -> bool,
        results: &mut TestResults,
    ) -> Result<Vec<KeyId>, String> {
        doctests::check_all_reported(log, self.configuration.runner(self.target).first()).map_err(always_runs)?;
        let is_source = |path: &Path| path.starts_with(&self.run.project.root) && !self.configuration.is_output(path);
        doctests::keys(
            (log, may_bypass_hooks),
            &self.arguments.libraries(),
            self.run,
            execution.inputs(),
            (is_source, is_compared),
            results,
        )
    }
}

/// Whether this is a source that the outline covers, or what the compiler made of the library.
pub fn is_outlined(path: &Path, library: &Path, outline: &Outline) -> bool {
    let is_output =
        path.file_stem() == library.file_stem() && path.extension().is_some_and(|it| it == "rlib" || it == "rmeta");
    is_output || outline.covers(path)
}
