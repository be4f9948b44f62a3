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

/// The shortest time between two snapshots. Editors and git finish a save within it.
const PAUSE: Duration = Duration::from_millis(150);

/// A file that changes during this many runs in a row is assumed to be written by the run itself.
const RUNS_OF_AN_OUTPUT: u32 = 3;

pub fn execute(arguments: &RunArguments, context: &Context) -> Result<Exit, Failure> {
    let (console, build) = (context.console, Build::new(&arguments.build, context)?);
    let (mut project, mut supervisor, mut streaks) = (build.project()?, Supervisor::new()?, Streaks::default());
    let (mut before, mut is_first) = (Snapshot::of(&project), true);
    loop {
        match run::execute(arguments, context) {
            Err(failure) if is_first => return Err(failure),
            // The next save may fix the error.
            Err(failure) => console.error(&failure.message),
            Ok(_) => is_first = false,
        }
        if let Some(exit) = supervisor.interruption() {
            return Ok(exit);
        }
        let mut now = Snapshot::of(&project);
        let mut changed = streaks.saves_during_run(&before, &now, console);
        if changed.is_empty() {
            console.status(NEUTRAL, "Watching", &format!("{}; press Ctrl-C to stop", project.root.display()));
        }
        // Wait for a change, and then until the files stop changing.
        let (mut pause, mut is_at_rest) = (PAUSE, false);
        while changed.is_empty() || !is_at_rest {
            thread::sleep(pause);
            if let Some(exit) = supervisor.interruption() {
                return Ok(exit);
            }
            let (start, next) = (Instant::now(), Snapshot::of(&project));
            let new = &next.changes_since(&now) - &changed;
            for path in &new {
                streaks.0.remove(&streak_key(path, &now, &next));
            }
            // Pause long enough that polling uses at most a tenth of a core.
            (is_at_rest, pause, now) = (new.is_empty(), PAUSE.max(start.elapsed() * 9), next);
            changed.extend(new);
        }
        let more = if changed.len() > 1 { format!(" and {} more", changed.len() - 1) } else { String::new() };
        if let Some(path) = changed.first() {
            console.status(NEUTRAL, "Changed", &format!("{}{more}", path.display()));
        }
        // If the settings are invalid, keep the old project. The next run reports the error.
        project = Project::open(&project.root, Some(project.store.folder().into())).unwrap_or(project);
        before = Snapshot::of(&project);
    }
}

/// For each [`streak_key`], the number of consecutive runs during which it changed.
#[derive(Default)]
struct Streaks(BTreeMap<Option<PathBuf>, u32>);

impl Streaks {
    /// The files that changed during a run, except the run's own outputs, which would cause an endless loop.
    fn saves_during_run(&mut self, before: &Snapshot, after: &Snapshot, console: Console) -> BTreeSet<PathBuf> {
        let mut changed = after.changes_since(before);
        let keys: BTreeMap<_, _> = changed.iter().map(|path| (streak_key(path, before, after), path)).collect();
        self.0.retain(|streak_key, runs| *runs >= RUNS_OF_AN_OUTPUT || keys.contains_key(streak_key));
        for (streak_key, path) in keys {
            let what = if streak_key.is_some() { "" } else { "new files such as " };
            let runs = self.0.entry(streak_key).or_default();
            *runs += 1;
            if *runs == RUNS_OF_AN_OUTPUT {
                console.warn(&format!(
                    "{what}{} changed during {runs} runs in a row; such changes during a run no longer start another\n\
                     if you wrote it, save it again; if the build did, add it to .gitignore or to ignore-paths",
                    path.display()
                ));
            }
        }
        changed.retain(|path| self.0[&streak_key(path, before, after)] < RUNS_OF_AN_OUTPUT);
        changed
    }
}

/// The file's path, or `None` for a file that was created or deleted, since a run may use a new name each time.
fn streak_key(path: &Path, before: &Snapshot, after: &Snapshot) -> Option<PathBuf> {
    (before.has(path) && after.has(path)).then(|| path.to_owned())
}
