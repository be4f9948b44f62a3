//! One module for each command.

mod analyze;
mod audit;
mod checksum;
mod clean;
mod completions;
mod doctor;
mod graph;
mod hook;
mod hooks;
mod init;
mod mutate;
mod replay;
mod report;
mod run;
mod select;
mod status;
mod store;
mod watch;
mod welcome;
mod why;

use crate::arguments::{Command, HooksCommand};
use crate::os::exit::{Exit, Failure};
use crate::session::context::Context;

pub fn dispatch(command: Option<Command>, context: &Context) -> Result<Exit, Failure> {
    let Some(command) = command else { return welcome::execute(context) };
    match command {
        Command::Run(arguments) => run::execute(&arguments, context),
        Command::Select(arguments) => select::execute(&arguments, context),
        Command::Why { name } => why::execute(&name, context),
        Command::Checksum { members, paths } => checksum::execute(&paths, members, context),
        Command::Watch(arguments) => watch::execute(&arguments, context),
        Command::Completions { shell } => completions::execute(shell),
        Command::Replay(arguments) => replay::execute(&arguments, context),
        Command::Mutate(arguments) => mutate::execute(&arguments, context),
        Command::Audit(arguments) => audit::execute(&arguments, context),
        Command::Analyze(arguments) => analyze::execute(&arguments, context),
        Command::Report { html, since, coverage } => report::execute(&html, since.as_deref(), &coverage, context),
        Command::Store(arguments) => store::execute(&arguments, context),
        Command::Graph { paths } => graph::execute(&paths),
        Command::Status => status::execute(context),
        Command::Clean => clean::execute(context),
        Command::Doctor => doctor::execute(context),
        Command::Hooks(HooksCommand::Build) => hooks::build(context),
        Command::Init { remove } => init::execute(remove, context),
        Command::Hook(arguments) => hook::execute(&arguments, context),
    }
}
