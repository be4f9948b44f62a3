//! A test program that is one unit under `ekstazi run`: it has a harness of its own, or no code map.

use ekstazi_core::model::{CurrentChecksums, Trigger};
use ekstazi_core::run::{Choice, Run, TestResults};

use super::named;
use super::single_unit::{SingleUnit, Tracing};
use super::test_program::{Ended, TestProgram};
use crate::Error;
use crate::launch::command::harness_options::HarnessOptions;
use crate::program::code_map::Structure;
use crate::program::current::CurrentCode;
use crate::record::coverage::ExecutedFunctions;
use crate::record::dependencies::{Keys, Usage};
use crate::record::log::Hosts;

pub fn run(program: &TestProgram, run: &Run, code: &CurrentCode) -> Result<Ended, Error> {
    let options = HarnessOptions::parse(program.arguments);
    let choice = choose(program, run, code, &options)?;
    if program.needs_link(&choice, code, run) {
        return Ok(Ended::NeedsLink);
    }
    program.note_needs(choice.units(), code, &TestResults::default());
    let mut command = program.command();
    command.args(program.arguments);
    let path = program.real_path();
    let tracing = match code.own {
        Some(_) => Tracing::Hooks(Hosts::Program(&path)),
        None if program.configuration.why_untraceable(program.note.target.as_deref()).is_some() => {
            Tracing::Nothing(program.why_unrecordable())
        }
        None => Tracing::Witness(&path, program.why_unrecordable()),
    };
    let unit =
        SingleUnit { run, tracing, preload: None, has_summary: program.note.has_harness && options.chooses_format() };
    let status = unit.execute(choice, command, code, |log, execution, results| {
        let structure = Structure::read(&path).ok_or("its program changed during the run")?;
        let mut keys = Keys::new(&structure, &path, &program.configuration.target, execution.inputs(), run);
        let found = Usage::new(log, &mut keys, results)?.keys_of_all(None, &mut keys, results);
        let mut executed = ExecutedFunctions::default();
        executed.add(log);
        executed.report(&path, &structure, results);
        program.note_needs(execution.units(), code, results);
        found
    })?;
    Ok(program.end(status))
}

/// Chooses a program as one unit. `options` are those among its arguments.
pub(super) fn choose<'r>(
    program: &TestProgram,
    run: &'r Run,
    code: &dyn CurrentChecksums,
    options: &HarnessOptions,
) -> Result<Choice<'r>, Error> {
    let mut choice = program.choose(run, code, "programs", vec![program.note.source.clone()], program.arguments)?;
    if run.options.shard.is_some() && program.note.has_harness {
        choice.apply(&Trigger::NeedsAllTests {
            why: "it has no probes on this machine, but other shards may split it into single tests".to_owned(),
        });
    }
    named::select_whole(&mut choice, &options.names);
    Ok(choice)
}
