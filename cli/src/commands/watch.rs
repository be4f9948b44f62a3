//! `ekstazi watch`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use ekstazi_core::project::Project;

use super::run;
use crate::arguments::RunArguments;
use crate::os::exit::{Exit, Failure};
use crate::os::process::Supervisor;
use crate::output::console::{Console, NEUTRAL};
use crate::project::snapshot::Snapshot;
use crate::session::build::Build;
use crate::session::context::Context;

/// The least time between two looks at the files. Editors and git finish a save within it.
const PAUSE: Duration = Duration::from_millis(150);

/// What changed during this many runs in a row is taken for something that the run itself writes.
const RUNS_OF_AN_OUTPUT: u32 = 3;

pub fn execute(arguments: &RunArguments, context: &Context) -> Result<Exit, Failure> {
    let (console, build) = (context.console, Build::new(&arguments.build, context)?);
    let (mut project, mut supervisor, mut streaks) = (build.project()?, Supervisor::new()?, Streaks::default());
    let (mut before, mut is_first) = (Snapshot::of(&project), true);
    loop {
        match run::execute(arguments, context) {
            Err(failure) if is_first => return Err(failure),
            // The next save may mend it.
            Err(failure) => console.error(&failure.message),
            Ok(_) => is_first = false,
        }
        if let Some(exit) = supervisor.interruption() {
            return Ok(exit);
        }
        let mut now = Snapshot::of(&project);
        let mut changed = streaks.saves_during_run(&before, &now, console);
        if changed.is_empty() {
            console.status(NEUTRAL, "Watching", &format!("{}; Ctrl-C ends", project.root.display()));
        }
        // Waits for a change, and then until the files are at rest.
        let (mut pause, mut is_at_rest) = (PAUSE, false);
        while changed.is_empty() || !is_at_rest {
            thread::sleep(pause);
            if let Some(exit) = supervisor.interruption() {
                return Ok(exit);
            }
            let (start, next) = (Instant::now(), Snapshot::of(&project));
            let new = &next.changes_since(&now) - &changed;
            new.iter().for_each(|path| _ = streaks.0.remove(&subject(path, &now, &next)));
            // Looking takes a tenth of a core at most.
            (is_at_rest, pause, now) = (new.is_empty(), PAUSE.max(start.elapsed() * 9), next);
            changed.extend(new);
        }
        let more = if changed.len() > 1 { format!(" and {} more", changed.len() - 1) } else { String::new() };
        changed.first().inspect(|path| console.status(NEUTRAL, "Changed", &format!("{}{more}", path.display())));
        // The run reports settings that cannot be read.
        project = Project::open(&project.root, Some(project.store.folder().into())).unwrap_or(project);
        before = Snapshot::of(&project);
    }
}

/// During how many runs in a row each [`subject`] has changed.
#[derive(Default)]
struct Streaks(BTreeMap<Option<PathBuf>, u32>);

impl Streaks {
    /// The changes during a run, without those that would keep the runs going for ever.
    fn saves_during_run(&mut self, before: &Snapshot, after: &Snapshot, console: Console) -> BTreeSet<PathBuf> {
        let mut changed = after.changes_since(before);
        let subjects: BTreeMap<_, _> = changed.iter().map(|path| (subject(path, before, after), path)).collect();
        self.0.retain(|subject, runs| *runs >= RUNS_OF_AN_OUTPUT || subjects.contains_key(subject));
        for (subject, path) in subjects {
            let what = if subject.is_some() { "" } else { "new files such as " };
            let runs = self.0.entry(subject).or_default();
            *runs += 1;
            if *runs == RUNS_OF_AN_OUTPUT {
                console.warn(&format!(
                    "{what}{} changed during {runs} runs in a row, which now counts only between runs\n\
                     if you wrote it, save it again; if the build did, add it to .gitignore or to ignore-paths",
                    path.display()
                ));
            }
        }
        changed.retain(|path| self.0[&subject(path, before, after)] < RUNS_OF_AN_OUTPUT);
        changed
    }
}

/// The file itself, or `None` for any that came or went, since a run may make up new names.
fn subject(path: &Path, before: &Snapshot, after: &Snapshot) -> Option<PathBuf> {
    (before.has(path) && after.has(path)).then(|| path.to_owned())
}
