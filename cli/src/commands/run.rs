//! `ekstazi run`.

use std::io;
use std::path::Path;

use ekstazi_base::Error;
use ekstazi_core::config::Options;
use ekstazi_core::model::{Limit, Mode, ScopeReport};

use crate::arguments::RunArguments;
use crate::arguments::variables;
use crate::os::exit::{Exit, Failure};
use crate::output::{json, junit, result_file, summary};
use crate::session::build::{Build, Built};
use crate::session::context::Context;

pub fn execute(arguments: &RunArguments, context: &Context) -> Result<Exit, Failure> {
    let (mode, console) = (mode(arguments)?, context.console);
    let build = Build::new(&arguments.build, context)?;
    let json_file = variables::path_unless(arguments.json.clone(), variables::JSON)?;
    let junit_file = variables::path_unless(arguments.junit.clone(), variables::JUNIT)?;
    for (option, file) in [("--json", &json_file), ("--junit", &junit_file)] {
        file.iter().try_for_each(|file| result_file::check(option, &context.folder.join(file)))?;
    }
    let hooks_are_off = variables::switch(variables::SKIP)? == Some(true);
    let outputs = json_file.iter().chain(&junit_file).cloned().collect();
    let adjust = |options: &mut Options| {
        options.fail_fast |= arguments.fail_fast;
        (options.mode, options.reports_cases) = (mode, junit_file.is_some());
    };
    let Built { exit, reports } = if hooks_are_off { build.run_plain()? } else { build.run(adjust, outputs)? };
    // A build can be configured to ignore failures. It must still fail if `--fail-fast` deferred tests, which it cannot
    // know.
    let exit =
        if exit == Exit::SUCCESS && summary::deferred(&reports, Limit::FailFast) > 0 { Exit::FAILURE } else { exit };
    summary::show_all(&reports, build.project().ok().as_ref(), exit == Exit::SUCCESS, console);
    // A file that cannot be written is only a warning, so that the exit status stays the build command's.
    let save = |file: &Path, bytes: io::Result<Vec<u8>>| {
        result_file::write(file, bytes)
            .unwrap_or_else(|error| console.warn(&Error::file("write", file)(error).to_string()));
    };
    if let Some(file) = &json_file {
        save(
            file,
            Ok(json::render(exit, &Vec::from_iter(reports.iter().cloned().map(ScopeReport::without_cases)))?.into()),
        );
    }
    if let Some(file) = &junit_file {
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
