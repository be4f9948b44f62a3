//! `ekstazi why`.

mod dependencies;
mod query;

use std::collections::BTreeSet;

use ekstazi_base::moment;
use ekstazi_core::model::{Key, Kind, Mode, Outcome, Reason, ScopeReport, UnitReport, unit_name};
use ekstazi_core::store::{Records, StoredOrigins};

use crate::os::exit::{Exit, Failure};
use crate::output::console::print_lines;
use crate::output::phrases::{deferred_by, duration, short};
use crate::session::context::Context;
use query::{Query, ends_with};

/// How many near matches an unknown name gets, and how near they must be on a scale up to 1.
const SUGGESTIONS: usize = 5;
const NEARNESS: f64 = 0.6;

pub fn execute(name: &str, context: &Context) -> Result<Exit, Failure> {
    let project = context.project()?;
    let mut scopes = Vec::new();
    for report in project.store.reports()? {
        let records = project.store.records(&report.scope)?;
        let origins = project.store.origins(&report.scope);
        scopes.push(ScopeData { report, records, origins, verbose: context.console.is_verbose() });
    }
    if scopes.is_empty() {
        let place = project.store.folder().display();
        return Err(Failure::new(format!("nothing is recorded in {place} yet; use `ekstazi run` first")));
    }
    let query = Query::new(name, &context.folder, &project);
    let mut blocks: Vec<Vec<String>> = scopes.iter().flat_map(|scope| scope.tests_named(name)).collect();
    if blocks.is_empty() && query.runs_everything() {
        blocks.push(vec![format!("Every test depends on {name}, because the run-everything setting matches it.")]);
    } else if blocks.is_empty() {
        blocks.extend(scopes.iter().filter_map(|scope| scope.dependents(name, &query)));
    }
    if blocks.is_empty() && !name.is_empty() && context.folder.join(name).exists() {
        blocks.push(vec![format!("No recorded test depends on {name}.")]);
    } else if blocks.is_empty() {
        return Err(unknown(name, &scopes));
    }
    print_lines(&blocks.join(&String::new()))?;
    Ok(Exit::SUCCESS)
}

/// What the store knows of one scope.
struct ScopeData {
    report: ScopeReport,
    records: Records,
    origins: StoredOrigins,
    verbose: bool,
}

impl ScopeData {
    fn units(&self) -> BTreeSet<&str> {
        self.records.units().chain(self.report.units.iter().map(|unit| unit.name.as_str())).collect()
    }

    fn tests_named(&self, name: &str) -> Vec<Vec<String>> {
        let is_named = |unit: &str| ends_with(unit, name, &['.', ':', '/', '#']);
        let named = self.units().into_iter().filter(|unit| is_named(unit) || is_named(unit_name::class_of(unit)));
        named.map(|unit| self.describe(unit)).collect()
    }

    fn describe(&self, unit: &str) -> Vec<String> {
        let mut lines = vec![format!("{unit} in {}", self.report.scope)];
        match self.report.units.iter().find(|listed| listed.name == unit) {
            Some(listed) => lines.extend(self.decision(listed)),
            None => lines.push("  decision  the last build did not list it".to_owned()),
        }
        if let Some(flaky) = self.report.flaky.iter().find(|flaky| flaky.name == unit) {
            let last = moment(flaky.last_ms / 1000);
            lines.push(format!("  flaky     it has both passed and failed on the same inputs, last at {last}"));
        }
        let origins = self.origins.of(unit, &self.records);
        lines.extend(dependencies::lines(self.records.dependencies_of(unit), origins.as_ref(), self.verbose));
        lines
    }

    fn decision(&self, unit: &UnitReport) -> Vec<String> {
        let verb = if unit.selected || unit.is_deferred() { "selected" } else { "skipped" };
        let mut lines = vec![format!("  decision  {verb} at {}: {}", moment(self.report.time), unit.reason)];
        if let Reason::Changed { keys, count: 2.. } = &unit.reason {
            lines.extend(keys.iter().map(|key| format!("  changed   {key}")));
        }
        let outcome = match &unit.outcome {
            Some(Outcome::Passed { ms }) => format!("passed in {}", duration(*ms)),
            Some(Outcome::Failed) => "failed".to_owned(),
            Some(Outcome::Retried) => "passed only on a retry".to_owned(),
            Some(Outcome::Unrecorded { why }) => format!("not recorded: {why}"),
            Some(Outcome::Deferred { by }) => format!("deferred {}, and will be selected again", deferred_by(*by)),
            _ if self.report.mode == Mode::DryRun => "none, as `select` runs no test".to_owned(),
            _ => "none".to_owned(),
        };
        lines.push(format!("  outcome   {outcome}"));
        lines
    }

    fn dependents(&self, name: &str, query: &Query<'_>) -> Option<Vec<String>> {
        let wanted: BTreeSet<&Key> = self.keys().into_iter().filter(|key| query.matches(key)).collect();
        let mut lines = vec![format!("Tests in {} that depend on {name}:", self.report.scope)];
        for unit in self.records.units() {
            let keys: BTreeSet<&Key> = self.records.dependencies_of(unit).filter(|key| wanted.contains(key)).collect();
            if keys.is_empty() {
                continue;
            }
            let origins = self.origins.of(unit, &self.records);
            let origin = |key: &Key| origins.as_ref().and_then(|origins| origins.get(key).copied());
            let mut keys = Vec::from_iter(keys);
            keys.sort_by_key(|key| (key.kind != Kind::Code, origin(key).is_some()));
            let describe = |key: &&Key| match origin(key) {
                Some(origin) => format!("{key} ({origin})"),
                None if key.kind == Kind::Code && origins.is_some() => format!("{key} (ran it)"),
                None => key.to_string(),
            };
            let shown = if self.verbose { keys.len() } else { 1 };
            let named: Vec<String> = keys.iter().take(shown).map(describe).collect();
            match keys.len() - named.len() {
                0 => lines.push(format!("  {unit}  {}", named.join(", "))),
                more => lines.push(format!("  {unit}  {} and {more} more", named.join(", "))),
            }
        }
        (lines.len() > 1).then_some(lines)
    }

    fn keys(&self) -> BTreeSet<&Key> {
        self.records.units().flat_map(|unit| self.records.dependencies_of(unit)).collect()
    }
}

fn unknown(name: &str, scopes: &[ScopeData]) -> Failure {
    let mut names: BTreeSet<String> = BTreeSet::new();
    for scope in scopes {
        names.extend(scope.units().into_iter().map(str::to_owned));
        for key in scope.keys() {
            let (owner, _) = key.name.split_once('#').unwrap_or((&key.name, ""));
            names.extend([owner.to_owned(), key.name.split('(').next().unwrap_or(owner).replace('#', ".")]);
        }
    }
    let wanted = name.to_lowercase();
    let nearness = |known: &str| {
        let forms = [known, short(known), known.rsplit('/').next().unwrap_or(known)];
        forms
            .map(|form| strsim::normalized_damerau_levenshtein(&form.to_lowercase(), &wanted))
            .into_iter()
            .fold(0.0, f64::max)
    };
    let mut near: Vec<(f64, &str)> = names.iter().map(|known| (nearness(known), known.as_str())).collect();
    near.retain(|(nearness, _)| *nearness >= NEARNESS);
    near.sort_by(|left, right| right.0.total_cmp(&left.0));
    let near: Vec<&str> = near.iter().take(SUGGESTIONS).map(|(_, known)| *known).collect();
    let advice = match near.as_slice() {
        [] => "give a test, a path from the current folder, a type, a method or a variable".to_owned(),
        near => format!("similar names: {}", near.join(", ")),
    };
    Failure::new(format!("no test is called `{name}`, and no recorded test depends on anything of that name\n{advice}"))
}
