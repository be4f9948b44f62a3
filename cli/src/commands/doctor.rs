//! `ekstazi doctor`.

use ekstazi_adapter::Diagnosis;
use ekstazi_base::user_cache;
use ekstazi_core::config::Settings;
use ekstazi_core::model::{Key, Kind, Reason, ScopeReport};
use ekstazi_core::project::Project;
use ekstazi_core::run::settings_check;

use crate::arguments::variables;
use crate::os::exit::{Exit, Failure};
use crate::output::console::print_lines;
use crate::output::phrases::{counted, size};
use crate::output::summary;
use crate::project::{adapters, root};
use crate::session::context::Context;

/// An input that changed in this many runs in a row is assumed to change in every run.
const RUNS_IN_A_ROW: u32 = 2;

pub fn execute(context: &Context) -> Result<Exit, Failure> {
    let mut checkup = Checkup::default();
    checkup.tools(context);
    match context.project().and_then(|project| context.options(&project.settings).map(|_| project)) {
        Ok(project) => {
            checkup.settings(&project);
            checkup.store(&project);
        }
        Err(failure) => checkup.problem(&failure.message),
    }
    print_lines(&checkup.lines)?;
    match checkup.problems {
        0 => Ok(Exit::SUCCESS),
        problems => Err(Failure::new(format!("found {}", counted(problems, "problem")))),
    }
}

/// A problem keeps ekstazi from working. A note is about something that only costs time.
#[derive(Default)]
struct Checkup {
    lines: Vec<String>,
    problems: usize,
}

impl Checkup {
    fn tools(&mut self, context: &Context) {
        let builds = root::builds_around(&context.folder);
        if builds.is_empty() {
            self.note(&format!("there is no project of a supported build tool ({}) here", adapters::names()));
        }
        let diagnoses = builds.into_iter().map(|(adapter, folder)| adapter.diagnose(folder));
        for diagnosis in diagnoses.flat_map(|it| it.unwrap_or_else(|error| vec![Diagnosis::Problem(error.to_string())]))
        {
            match diagnosis {
                Diagnosis::Fine(text) => self.fine(&text),
                Diagnosis::Note(text) => self.note(&text),
                Diagnosis::Problem(text) => self.problem(&text),
            }
        }
        match user_cache() {
            Ok(folder) => self.fine(&format!("the user's cache is {}", folder.display())),
            Err(error) => self.problem(&format!("{error}\nset EKSTAZI_CACHE_DIR to a folder that can be written")),
        }
        match variables::switch(variables::SKIP) {
            Ok(Some(true)) => self.note(&format!("{} is set, so every test runs", variables::SKIP)),
            Ok(_) => {}
            Err(failure) => self.problem(&failure.message),
        }
    }

    fn settings(&mut self, project: &Project) {
        let file = project.root.join(Settings::FILE);
        if file.is_file() {
            self.fine(&format!("{} is valid", file.display()));
        } else {
            self.fine(&format!("{} has no {}, so the defaults apply", project.root.display(), Settings::FILE));
        }
        for warning in settings_check::warnings(project, &[]) {
            self.note(&warning);
        }
    }

    fn store(&mut self, project: &Project) {
        let (store, problems) = (&project.store, self.problems);
        let (reports, bytes) = match store.reports().and_then(|reports| Ok((reports, store.size()?))) {
            Ok(found) => found,
            Err(error) => return self.problem(&Failure::from(error).message),
        };
        for error in reports.iter().filter_map(|report| store.records(&report.scope).err()) {
            self.problem(&Failure::from(error).message);
        }
        if self.problems == problems {
            let (place, scopes) = (store.folder().display(), counted(reports.len(), "scope"));
            self.fine(&format!("the store at {place} is intact: {scopes}, {}", size(bytes)));
        }
        for report in &reports {
            self.needless_runs(report);
        }
    }

    /// Notes what makes tests run although no code has changed.
    fn needless_runs(&mut self, report: &ScopeReport) {
        let scope = &report.scope;
        for note in &report.notes {
            self.note(&format!("{scope}: {note}"));
        }
        for (key, runs) in report.changing.iter().filter(|(_, runs)| *runs >= RUNS_IN_A_ROW) {
            self.note(&format!("{scope}: {key} changed in each of the last {runs} runs\n{}", advice_for_changing(key)));
        }
        for unit in &report.units {
            let (name, reason) = (&unit.name, &unit.reason);
            match reason {
                Reason::Outside { key } => {
                    self.note(&format!("{scope}: {name} {reason}\n{}", summary::stands_for_hint(&key.name)));
                }
                Reason::AlwaysRun => self.note(&format!("{scope}: {name} {reason}")),
                _ => {}
            }
        }
        for (unit, why) in summary::not_recorded(report) {
            self.note(&format!("{scope}: {} was not recorded: {why}", unit.name));
        }
    }

    fn fine(&mut self, text: &str) {
        self.add("ok", text);
    }

    fn note(&mut self, text: &str) {
        self.add("note", text);
    }

    fn problem(&mut self, text: &str) {
        self.problems += 1;
        self.add("problem", text);
    }

    fn add(&mut self, label: &str, text: &str) {
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        self.lines.extend(labels.zip(text.lines()).map(|(label, line)| format!("{label:>7}  {line}")));
    }
}

fn advice_for_changing(key: &Key) -> String {
    let ignore = |setting: &str, pattern: &str| {
        format!("if it cannot affect a test's result, add {setting} = [{pattern:?}] to {}", Settings::FILE)
    };
    match key.kind {
        Kind::File | Kind::ParsedFile | Kind::Leftover | Kind::Presence | Kind::Size => {
            ignore("ignore-paths", &key.name)
        }
        Kind::Listing => {
            "if they cannot affect a test's result, list the entries that come and go under ignore-paths".to_owned()
        }
        Kind::Variable | Kind::Property => ignore("ignore-variables", &key.name),
        Kind::Variables | Kind::Properties => {
            "if they cannot affect a test's result, list the variables that change under ignore-variables".to_owned()
        }
        Kind::Declared | Kind::Outside => format!("narrow its [[inputs]] table in {}", Settings::FILE),
        _ => "no setting can ignore it; make the build reproducible".to_owned(),
    }
}
