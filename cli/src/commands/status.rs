//! `ekstazi status`.

use ekstazi_base::moment;
use ekstazi_core::model::{Mode, ScopeReport};

use crate::os::exit::{Exit, Failure};
use crate::output::console::print_lines;
use crate::output::phrases::{counted, size};
use crate::output::{obstacles, summary};
use crate::session::context::Context;

pub fn execute(context: &Context) -> Result<Exit, Failure> {
    let project = context.project()?;
    let (store, mut exit) = (&project.store, Exit::SUCCESS);
    let reports = store.reports()?;
    let mut lines = vec![
        format!("project  {}", project.root.display()),
        format!("store    {} ({})", store.folder().display(), size(store.size()?)),
    ];
    if reports.is_empty() {
        lines.push("Nothing is recorded yet; `ekstazi run` runs the tests and records them.".to_owned());
    }
    for report in &reports {
        let scope = &report.scope;
        let records = store.records(scope).map(|records| counted(records.count(), "record")).unwrap_or_else(|error| {
            context.console.error(&Failure::from(error).message);
            exit = Exit::FAILURE;
            "no readable records".to_owned()
        });
        lines.extend([
            String::new(),
            format!("{scope}, {} on {}", scope.ecosystem, scope.platform),
            format!("  {} {}, {records}", report.tests().count(), report.noun),
            format!("  {}", last_run(report)),
        ]);
        let flaky = obstacles::flaky(std::slice::from_ref(report), |_, _| true, context.console);
        let indents = std::iter::once("  ").chain(std::iter::repeat("    "));
        lines.extend(indents.zip(flaky).map(|(indent, line)| format!("{indent}{line}")));
    }
    print_lines(&lines)?;
    Ok(exit)
}

fn last_run(report: &ScopeReport) -> String {
    let time = moment(report.time);
    match report.mode {
        Mode::DryRun => {
            format!("last select {time}: {} to run", report.tests().filter(|unit| unit.selected).count())
        }
        _ => format!("last run {time}: {}", summary::counts(std::slice::from_ref(report))),
    }
}
