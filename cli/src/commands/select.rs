//! `ekstazi select`.

use ekstazi_base::Error;
use ekstazi_core::model::{Mode, ScopeReport};

use crate::arguments::SelectArguments;
use crate::arguments::variables;
use crate::os::exit::{Exit, Failure};
use crate::output::console::{print, printable};
use crate::output::{json, obstacles, result_file, summary};
use crate::session::build::{Build, Built};
use crate::session::context::Context;

pub fn execute(arguments: &SelectArguments, context: &Context) -> Result<Exit, Failure> {
    if variables::switch(variables::SKIP)? == Some(true) {
        return Err(Failure::usage(format!("{} turns off the hooks that `select` needs; unset it", variables::SKIP)));
    }
    let build = Build::new(&arguments.build, context)?;
    let plan = &arguments.build.ci.plan;
    plan.iter().try_for_each(|file| result_file::check("--plan", &context.folder.join(file)))?;
    let Built { exit, reports } = build.run(|options| options.mode = Mode::DryRun, plan.iter().cloned().collect())?;
    if reports.is_empty() && !build.is_supported() && exit == Exit::SUCCESS {
        // An empty list would read as "no test needs to run".
        return Err(Failure::new(
            "cannot list the command's tests; give `select` the build tool's own command, not a script",
        ));
    }
    summary::show_deferred(&reports, context.console);
    obstacles::show(&reports, build.project().ok().as_ref(), context.console);
    if let Some(file) = plan {
        result_file::write(file, Ok(json::render(exit, &reports)?.into())).map_err(Error::file("write", file))?;
    }
    if arguments.json {
        print(&json::render(exit, &reports)?)?;
    } else {
        let selected = reports.iter().flat_map(ScopeReport::selected);
        let lines =
            selected.map(|unit| format!("{}\t{}\n", printable(&unit.name), printable(&unit.reason.to_string())));
        print(&lines.collect::<String>())?;
    }
    Ok(exit)
}
