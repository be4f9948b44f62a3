//! Tells the user that ekstazi is building or testing its hooks, which makes a first run slow.

use std::sync::OnceLock;

use ekstazi_adapter::hook_progress::{Progress, Work};
use ekstazi_core::run::Run;

use super::console::{Console, NEUTRAL};
use super::phrases::duration;
use super::relay::Relay;
use super::selection::Announcer;
use crate::arguments::variables;

static CONSOLE: OnceLock<Console> = OnceLock::new();

/// Sets the console of a process that is not part of another's run.
pub fn show_on(console: Console) {
    _ = CONSOLE.set(console);
}

/// Prints through the relay if there is one, since a build tool may hide what its hooks print.
pub fn announce(progress: &Progress) {
    let folder = variables::text(Run::FOLDER_VARIABLE);
    let run = folder.and_then(|folder| Run::join(folder.into(), Box::new(Announcer::Direct)).ok());
    let console = run.as_ref().map(|run| Console::from(&run.options)).or(CONSOLE.get().copied());
    let console = console.unwrap_or(Console { color: false, verbosity: 0 });
    if console.verbosity < 0 {
        return;
    }
    let label = match progress.work {
        Work::Build => "Building",
        Work::SelfTest => "Preparing",
    };
    let detail = match progress.elapsed {
        None => "for their first use; later runs reuse them".to_owned(),
        Some(time) => format!("for {} now", duration(time.as_secs() * 1000)),
    };
    let mut block = console.block();
    block.status(NEUTRAL, label, &format!("ekstazi's {} hooks {detail}", progress.hooks));
    if run.is_none_or(|run| Relay::of(&run.folder).send(block.text()).is_err()) {
        block.show();
    }
}
