//! `ekstazi watch`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use super::build::Build;
use super::run;
use crate::arguments::RunArguments;
use crate::console::NEUTRAL;
use crate::context::Context;
use crate::exit::{Exit, Failure};
use crate::process::Supervisor;
use crate::snapshot::Snapshot;

/// The least time between two looks at the files. Editors and git finish a save within it.
const PAUSE: Duration = Duration::from_millis(150);

/// A file that changed during this many runs in a row is taken for something that the run itself writes.
const RUNS_OF_AN_OUTPUT: u32 = 3;

pub fn execute(arguments: &RunArguments, context: &Context) -> Result<Exit, Failure> {
    let (console, project) = (context.console, Build::new(&arguments.build, context)?.project()?);
    let mut supervisor = Supervisor::new()?;
    let mut streaks: BTreeMap<PathBuf, u32> = BTreeMap::new();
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
        let mut changed = now.changes_since(&before);
        streaks.retain(|path, runs| *runs >= RUNS_OF_AN_OUTPUT || changed.contains(path));
        changed.retain(|path| {
            let runs = streaks.entry(path.clone()).or_default();
            *runs += 1;
            if *runs == RUNS_OF_AN_OUTPUT {
                let path = path.display();
                console.warn(&format!(
                    "{path} changed during {runs} runs in a row, so it now counts only between runs\n\
                     if you wrote it, save it again; if the build did, add it to .gitignore or to ignore-paths"
                ));
            }
            *runs < RUNS_OF_AN_OUTPUT
        });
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
            let mut new = next.changes_since(&now);
            new.retain(|path| !changed.contains(path));
            new.iter().for_each(|path| _ = streaks.remove(path));
            // Looking takes a tenth of a core at most.
            (is_at_rest, pause, now) = (new.is_empty(), PAUSE.max(start.elapsed() * 9), next);
            changed.extend(new);
        }
        let more = if changed.len() > 1 { format!(" and {} more", changed.len() - 1) } else { String::new() };
        changed.first().inspect(|path| console.status(NEUTRAL, "Changed", &format!("{}{more}", path.display())));
        before = now;
    }
}
