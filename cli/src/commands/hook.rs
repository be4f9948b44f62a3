//! `ekstazi hook`, which a hook inside the build starts and talks to.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ekstazi_core::{AdapterError, Conversation, Observer, Options, Run, ScopeReport, generic};

use crate::exit::{Exit, Failure};
use crate::selection::Announcer;
use crate::{adapters, variables};

/// What a terminal sends to every process of a build. The build decides what follows, and our input ends with it.
const TYPED_SIGNALS: &[i32] = &[
    signal_hook::consts::SIGINT,
    #[cfg(unix)]
    signal_hook::consts::SIGQUIT,
];

pub fn execute() -> Result<Exit, Failure> {
    if variables::switch(variables::SKIP)? == Some(true) {
        return Ok(Exit::FAILURE);
    }
    let interrupted = Arc::<AtomicBool>::default();
    for signal in TYPED_SIGNALS {
        let flag = if *signal == signal_hook::consts::SIGINT { Arc::clone(&interrupted) } else { Arc::default() };
        signal_hook::flag::register(*signal, flag).map_err(Failure::new)?;
    }
    let folder = variables::text(Run::FOLDER_VARIABLE).ok_or_else(|| {
        Failure::usage(format!("{} is not set; start the build through `ekstazi run`", Run::FOLDER_VARIABLE))
    })?;
    let run = Run::join(folder.into(), Box::new(UntilInterrupted(interrupted))).map_err(Failure::new)?;
    Ok(serve(&run).map_or_else(
        |error| {
            run.warn(format!("{error}; this execution of tests is not recorded"));
            Exit::FAILURE
        },
        |()| Exit::SUCCESS,
    ))
}

fn serve(run: &Run) -> Result<(), AdapterError> {
    let mut conversation = Conversation::new(io::stdin().lock(), io::stdout().lock());
    let name = conversation.greeting()?;
    match adapters::ALL.iter().find(|adapter| adapter.name() == name) {
        Some(adapter) => adapter.serve(&mut conversation, run),
        None if name == generic::NAME => Ok(generic::serve(&mut conversation, run)?),
        None => Err(format!("a hook asks for the unknown adapter `{name:.40}`, not for `{}`", generic::NAME).into()),
    }
}

/// Keeps quiet about what goes wrong after Ctrl-C, since the user knows why.
struct UntilInterrupted(Arc<AtomicBool>);

impl Observer for UntilInterrupted {
    fn selected(&self, report: &ScopeReport, options: &Options) {
        Announcer::Direct.selected(report, options);
    }

    fn warn(&self, message: &str, options: &Options) {
        if !self.0.load(Ordering::Relaxed) {
            Announcer::Direct.warn(message, options);
        }
    }
}
