//! `ekstazi run`.

use std::fs;
use std::path::Path;

use ekstazi_core::internal::{Error, Mode};

use super::build::{Build, Built};
use crate::arguments::RunArguments;
use crate::context::Context;
use crate::exit::{Exit, Failure};
use crate::{json, summary, variables};

pub fn execute(arguments: &RunArguments, context: &Context) -> Result<Exit, Failure> {
    let (mode, console) = (mode(arguments)?, context.console);
    let build = Build::new(&arguments.build, context)?;
    if let Some(file) = &arguments.json {
        check_place(&context.folder.join(file))?;
    }
    let hooks_are_off = variables::switch(variables::SKIP)? == Some(true);
    let Built { exit, reports } =
        if hooks_are_off { build.run_plain()? } else { build.run(mode, arguments.fail_fast)? };
    summary::show_all(&reports, exit == Exit::SUCCESS, console);
    if let Some(file) = &arguments.json
        && let Err(error) = write(file, &json::render(exit, &reports)?)
    {
        // The status stays the command's own.
        console.warn(&error.to_string());
    }
    Ok(exit)
}

fn mode(arguments: &RunArguments) -> Result<Mode, Failure> {
    match (arguments.all, arguments.verify) {
        (_, true) => Ok(Mode::Verify),
        (true, false) => Ok(Mode::All),
        (false, false) => variables::mode(),
    }
}

/// Refuses before the build what could not be written after it.
fn check_place(file: &Path) -> Result<(), Failure> {
    if file.is_dir() {
        return Err(Failure::usage(format!("{} is a folder; give --json the name of a file", file.display())));
    }
    match file.ancestors().skip(1).find(|folder| folder.exists()) {
        Some(folder) if !folder.is_dir() => {
            Err(Failure::usage(format!("{} is not a folder; give --json another path", folder.display())))
        }
        _ => Ok(()),
    }
}

/// The folder is made only now, since a build may begin by removing it.
fn write(file: &Path, text: &str) -> Result<(), Error> {
    let folder = file.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| fs::write(file, text)).map_err(Error::file("write", file))
}
