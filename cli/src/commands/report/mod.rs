//! `ekstazi report`: a single, self-contained HTML page.

mod code;
mod line_coverage;
mod uncovered;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ekstazi_analysis::integration::{Merging, Method};
use ekstazi_base::moment;
use ekstazi_core::model::{Outcome, ScopeReport, UnitReport};
use ekstazi_core::store::PastExecution;
use serde::Serialize;

use crate::analysis::table::Table;
use crate::analysis::{ProjectData, coupling, hubs, integration_order, smells};
use crate::arguments::USUAL_COMMITS;
use crate::os::exit::{Exit, Failure};
use crate::output::phrases::deferred_by;
use crate::output::{result_file, summary};
use crate::session::context::Context;

const MOST_RUNS: usize = 30;

/// A test's scope, name, decision, reason, outcome and time.
type Row = (usize, String, &'static str, String, String, Option<u64>);

/// What `page.js` shows. It puts all of it into the page as text.
#[derive(Serialize)]
struct Data {
    project: String,
    summary: String,
    scopes: Vec<String>,
    tests: Vec<Row>,
    code: Vec<code::Cell>,
    /// For each run: its start, the time spent and the time saved.
    runs: Vec<(String, u64, u64)>,
    findings: Vec<(&'static str, Vec<Table>)>,
}

pub fn execute(file: &Path, since: Option<&str>, coverage: &[PathBuf], context: &Context) -> Result<Exit, Failure> {
    result_file::check("--html", &context.folder.join(file))?;
    let data = ProjectData::of(context.project()?)?.recorded()?;
    let design = data.design(&[]).inspect_err(|failure| context.console.warn(&failure.message)).unwrap_or_default();
    let mut findings = vec![(
        "Types and files that cost the most test time",
        hubs::find(&data, USUAL_COMMITS, context.console).tables(),
    )];
    match uncovered::table(&data.project.root, coverage, since) {
        Ok(table) => {
            findings.splice(..0, table.map(|it| ("Changed lines that no test covers", vec![it]))).for_each(drop)
        }
        Err(failure) if since.is_some() || !coverage.is_empty() => return Err(failure),
        Err(failure) => {
            context.console.warn(&format!("{failure}\nthe report does not show which changed lines are covered"))
        }
    }
    if !design.types().is_empty() {
        let solution = design.integration_problem().solve(Method::Best, Merging::Symmetric);
        findings.extend([
            ("Test smells", vec![smells::find(&data, &design).table()]),
            ("Coupling", coupling::find(&data, &design).tables()),
            ("Integration order", vec![integration_order::table(&solution)]),
        ]);
    }
    let reports: Vec<ScopeReport> = data.scopes.iter().map(|(report, _)| report.clone()).collect();
    let mut units: Vec<_> =
        reports.iter().zip(0..).flat_map(|(it, at)| it.units.iter().map(move |unit| (at, unit))).collect();
    units.sort_by_key(|(scope, unit)| (unit.outcome != Some(Outcome::Failed), !unit.selected, *scope, unit.rank));
    let time = moment(reports.iter().map(|report| report.time).max().unwrap_or(0));
    let content = Data {
        project: data.project.root.file_name().unwrap_or_default().display().to_string(),
        summary: format!("{} at {time}", summary::counts(&reports)),
        scopes: reports.iter().map(|report| report.scope.to_string()).collect(),
        tests: units.into_iter().map(|(scope, unit)| row(scope, unit)).collect(),
        code: code::cells(&data, &design),
        runs: runs(&data),
        findings,
    };
    result_file::save(
        file,
        serde_json::to_string(&content).map(|json| page(&json)).map_err(Into::into),
        context.console,
    )?;
    Ok(Exit::SUCCESS)
}

/// Embeds the JSON in the page. Each `<` is escaped, so that no name can close the script element.
fn page(data: &str) -> String {
    let frame = include_str!("page.html").replace("/* style */", include_str!("page.css"));
    frame
        .replace("/* script */", include_str!("page.js"))
        .replace("\"data\": null", &format!("\"data\": {}", data.replace('<', "\\u003c")))
}

fn row(scope: usize, unit: &UnitReport) -> Row {
    let (decision, outcome, ms) = match &unit.outcome {
        Some(Outcome::Passed { ms }) => ("selected", "passed".to_owned(), Some(*ms)),
        Some(Outcome::Failed) => ("failed", "failed".to_owned(), None),
        Some(Outcome::Retried) => ("selected", "passed on a retry".to_owned(), None),
        Some(Outcome::Unrecorded { why }) => ("selected", format!("not recorded: {why}"), None),
        Some(Outcome::Deferred { by }) => ("deferred", format!("deferred {}", deferred_by(*by)), None),
        _ => (if unit.selected { "selected" } else { "skipped" }, String::new(), unit.expected_ms),
    };
    (scope, unit.name.clone(), decision, unit.reason.to_string(), outcome, ms)
}

fn runs(data: &ProjectData) -> Vec<(String, u64, u64)> {
    let mut runs: BTreeMap<u64, PastExecution> = BTreeMap::new();
    for entry in data.scopes.iter().flat_map(|(report, _)| data.project.store.run_history(&report.scope).runs) {
        let run = runs.entry(entry.run).or_insert(PastExecution { spent_ms: 0, saved_ms: 0, ..entry });
        run.spent_ms = run.spent_ms.saturating_add(entry.spent_ms);
        run.saved_ms = run.saved_ms.saturating_add(entry.saved_ms);
    }
    let mut runs: Vec<PastExecution> = runs.into_values().collect();
    runs.sort_by_key(|run| run.started_ms);
    let recent = &runs[runs.len().saturating_sub(MOST_RUNS)..];
    recent.iter().map(|run| (moment(run.started_ms / 1000), run.spent_ms, run.saved_ms)).collect()
}
