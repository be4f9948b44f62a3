//! `ekstazi doctor`.

use std::collections::BTreeMap;

use ekstazi_adapter::Diagnosis;
use ekstazi_base::user_cache;
use ekstazi_core::config::Settings;
use ekstazi_core::model::{Cause, ScopeReport};
use ekstazi_core::project::Project;
use ekstazi_core::run::settings_check;

use crate::arguments::variables;
use crate::os::exit::{Exit, Failure};
use crate::output::console::{Console, print_lines};
use crate::output::obstacles;
use crate::output::phrases::{counted, size, some_of};
use crate::output::remedies::Remedies;
use crate::project::{adapters, root};
use crate::session::context::Context;

pub fn execute(context: &Context) -> Result<Exit, Failure> {
    let mut checkup = Checkup::default();
    checkup.tools(context);
    match context.project().and_then(|project| context.options(&project.settings).map(|_| project)) {
        Ok(project) => {
            checkup.settings(&project);
            checkup.store(&project, context.console);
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

    fn store(&mut self, project: &Project, console: Console) {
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
        self.scope_notes(&reports, console);
        self.needless_runs(&reports, project, console);
    }

    /// Repeats each note of the last runs once, with its scopes.
    fn scope_notes(&mut self, reports: &[ScopeReport], console: Console) {
        let mut notes: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for report in reports {
            for note in &report.notes {
                notes.entry(note).or_default().push(report.scope.to_string());
            }
        }
        for (note, scopes) in notes {
            self.note(&format!("{}: {note}", some_of(&scopes, console.is_verbose())));
        }
    }

    /// Notes what makes tests run although no code has changed, once for each cause.
    fn needless_runs(&mut self, reports: &[ScopeReport], project: &Project, console: Console) {
        let mut entries = obstacles::entries(reports);
        // Such a test is among the flaky ones.
        entries.retain(|entry| entry.cause != Cause::Retried);
        for entry in &entries {
            self.add_lines("note", entry.lines(console));
        }
        self.add_lines("note", obstacles::flaky(reports, |_, _| true, console));
        self.add_lines("hint", Remedies::of(entries.iter().map(obstacles::Entry::with_tests), project).lines());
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
        self.add_lines(label, text.lines().map(String::from).collect());
    }

    fn add_lines(&mut self, label: &str, lines: Vec<String>) {
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        self.lines.extend(labels.zip(lines).map(|(label, line)| format!("{label:>7}  {line}")));
    }
}
