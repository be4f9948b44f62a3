//! `ekstazi run`.

use std::path::Path;
use std::{fs, io};

use ekstazi_core::internal::{Error, Limit, Mode};

use super::build::{Build, Built};
use crate::arguments::RunArguments;
use crate::context::Context;
use crate::exit::{Exit, Failure};
use crate::{json, junit, summary, variables};

pub fn execute(arguments: &RunArguments, context: &Context) -> Result<Exit, Failure> {
    let (mode, console) = (mode(arguments)?, context.console);
    let build = Build::new(&arguments.build, context)?;
    for (option, file) in [("--json", &arguments.json), ("--junit", &arguments.junit)] {
        file.iter().try_for_each(|file| check_place(option, &context.folder.join(file)))?;
    }
    let hooks_are_off = variables::switch(variables::SKIP)? == Some(true);
    let Built { exit, reports } =
        if hooks_are_off { build.run_plain()? } else { build.run(mode, arguments.fail_fast)? };
    // A build may be told to ignore failures, but it does not know that tests were left because of one.
    let exit = if exit == Exit::SUCCESS && summary::left(&reports, Limit::FailFast) > 0 { Exit::FAILURE } else { exit };
    summary::show_all(&reports, exit == Exit::SUCCESS, console);
    // The status stays the command's own.
    let save = |file: &Path, bytes: io::Result<Vec<u8>>| {
        write(file, bytes).unwrap_or_else(|error| console.warn(&Error::file("write", file)(error).to_string()));
    };
    if let Some(file) = &arguments.json {
        save(file, Ok(json::render(exit, &reports)?.into()));
    }
    if let Some(file) = &arguments.junit {
        save(file, junit::render(&reports));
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
fn check_place(option: &str, file: &Path) -> Result<(), Failure> {
    if file.is_dir() {
        return Err(Failure::usage(format!("{} is a folder; give {option} the name of a file", file.display())));
    }
    match file.ancestors().skip(1).find(|folder| folder.exists()) {
        Some(folder) if !folder.is_dir() => {
            Err(Failure::usage(format!("{} is not a folder; give {option} another path", folder.display())))
        }
        _ => Ok(()),
    }
}

/// The folder is made only now, since a build may begin by removing it.
fn write(file: &Path, bytes: io::Result<Vec<u8>>) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(file, bytes?)
}
