//! One module for each command.

mod build;
mod hook;
mod run;
mod select;

use crate::arguments::Command;
use crate::context::Context;
use crate::exit::{Exit, Failure};

pub fn dispatch(command: Command, context: &Context) -> Result<Exit, Failure> {
    match command {
        Command::Run(arguments) => run::execute(&arguments, context),
        Command::Select(arguments) => select::execute(&arguments, context),
        Command::Hook => hook::execute(),
    }
}
