//! `ekstazi analyze`.

use ekstazi_analysis::integration::{Merging, Method};
use serde::Serialize;

use crate::analysis::table::Table;
use crate::analysis::{ProjectData, coupling, edge_list, hubs, integration_order, smells};
use crate::arguments::{Analysis, AnalyzeArguments, Breaking, Code, Similarity};
use crate::os::exit::{Exit, Failure};
use crate::output::console::{NEUTRAL, print, print_lines};
use crate::output::json;
use crate::output::phrases::counted;
use crate::session::context::Context;

/// How many rows a ranking shows without `-v`.
const ROWS: usize = 20;

pub fn execute(arguments: &AnalyzeArguments, context: &Context) -> Result<Exit, Failure> {
    let (console, is_json) = (context.console, arguments.json);
    let data = || ProjectData::of(context.project()?);
    let with_design = |code: &Code| {
        let data = data()?;
        let design = data.design(&code.paths)?;
        let advice = "build the project, or give their paths; for Rust, only `analyze hubs` is supported";
        match design.types() {
            [] => Err(Failure::new(format!("no compiled JVM classes or .NET assemblies were found; {advice}"))),
            _ => Ok((data, design)),
        }
    };
    let ranked = |tables: Vec<Table>| {
        let most = if console.is_verbose() { usize::MAX } else { ROWS };
        tables.iter().map(|table| table.lines(most)).collect::<Vec<_>>().join(&String::new())
    };
    match &arguments.command {
        Analysis::Hubs { commits } => {
            let hubs = hubs::find(&data()?.recorded()?, *commits, console);
            show(is_json, &hubs, || ranked(hubs.tables()))
        }
        Analysis::Coupling(code) => {
            let coupling = with_design(code).map(|(data, design)| coupling::find(&data, &design))?;
            show(is_json, &coupling, || ranked(coupling.tables()))
        }
        Analysis::Smells(code) => {
            let smells = with_design(code).map(|(data, design)| smells::find(&data, &design))?;
            show(is_json, &smells, || smells.lines())
        }
        Analysis::Order { graph, method, merge, code } => {
            let problem = match graph {
                Some(file) => edge_list::read(file)?,
                None => with_design(code)?.1.integration_problem(),
            };
            let (method, merging) = choices(*method, *merge);
            let solution = problem.solve(method, merging);
            if solution.unlisted_components > 0 && method != Method::Best {
                let count = counted(solution.unlisted_components, "component");
                console.status(
                    NEUTRAL,
                    "Note",
                    &format!(
                        "{count} of the graph had too many cycles for this method, so a greedy order was used there"
                    ),
                );
            }
            show(is_json, &solution, || integration_order::table(&solution).lines(usize::MAX))
        }
    }
}

fn show(is_json: bool, result: &impl Serialize, lines: impl FnOnce() -> Vec<String>) -> Result<Exit, Failure> {
    if is_json { print(&json::versioned(result).map_err(Failure::new)?) } else { print_lines(&lines()) }?;
    Ok(Exit::SUCCESS)
}

fn choices(method: Breaking, merge: Option<Similarity>) -> (Method, Merging) {
    let (method, usual) = match method {
        Breaking::Best => (Method::Best, Merging::Symmetric),
        Breaking::Ans => (Method::Ans, Merging::Symmetric),
        Breaking::Nc => (Method::Nc, Merging::None),
        Breaking::Scplx => (Method::Scplx, Merging::None),
        Breaking::Cwr => (Method::Cwr, Merging::None),
    };
    let merging = merge.map_or(usual, |kind| match kind {
        Similarity::None => Merging::None,
        Similarity::Symmetric => Merging::Symmetric,
        Similarity::Identical => Merging::Identical,
    });
    (method, merging)
}
