//! A test program under `ekstazi run` on Windows. It has no probes, so it is one unit, whose inputs the observer sees.

use std::process::ExitStatus;

use ekstazi_core::run::Run;

use super::single_unit::{SingleUnit, Tracing};
use super::test_program::TestProgram;
use super::whole;
use crate::error::Error;
use crate::launch::command::harness_options::HarnessOptions;
use crate::program::unprobed::UnprobedPrograms;
use crate::record::dependencies::observed;

pub fn run(program: &TestProgram, run: &Run) -> Result<ExitStatus, Error> {
    let programs =
        UnprobedPrograms::new(&program.real_path(), &program.configuration.target, run.options.smart_checksums);
    let options = HarnessOptions::parse(program.arguments);
    let choice = whole::choose(program, run, &programs, &options)?;
    let mut command = program.command();
    command.args(program.arguments);
    let unit = SingleUnit { run, tracing: Tracing::Observer, preload: None, has_summary: options.chooses_format() };
    unit.execute(choice, command, &programs, |log, execution, results| {
        observed::keys(log, &programs, execution.inputs(), results)
    })
}
