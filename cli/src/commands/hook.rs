//! `ekstazi hook`, which a hook inside the build starts and talks to.

use std::ffi::OsString;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ekstazi_adapter::{AdapterError, HookConnection, generic};
use ekstazi_core::config::Options;
use ekstazi_core::model::{Mode, ScopeReport};
use ekstazi_core::run::{Observer, Run};

use crate::arguments::HookArguments;
use crate::arguments::variables;
use crate::os::exit::{Exit, Failure};
use crate::os::process;
use crate::output::selection::Announcer;
use crate::project::{adapters, root};
use crate::session::context::Context;
use crate::session::own_run::OwnRun;
use crate::session::shim;

pub fn execute(arguments: &HookArguments, context: &Context) -> Result<Exit, Failure> {
    let own = OwnRun::new(context, arguments.plan.then_some(Mode::DryRun));
    // The build decides what to do about a signal. If the build ends, our input closes and we end too.
    let interrupted = process::survive_terminal_signals().map_err(Failure::new)?;
    let exit = match arguments.part.split_first() {
        Some((part, rest)) => {
            let name: OsString = ["ekstazi-".as_ref(), part.as_os_str()].into_iter().collect();
            shim::play(&[&[name], rest].concat(), Some(&own))
                .ok_or_else(|| Failure::usage(format!("no hook is named {}; upgrade ekstazi", part.display())))?
        }
        None if variables::switch(variables::SKIP)? == Some(true) => Exit::FAILURE,
        None => converse(&own, context, UntilInterrupted(interrupted))?,
    };
    own.end(exit);
    Ok(exit)
}

fn converse(own: &OwnRun<'_>, context: &Context, observer: UntilInterrupted) -> Result<Exit, Failure> {
    let mut conversation = HookConnection::new(io::stdin().lock(), io::stdout().lock());
    let name = conversation.greeting();
    let adapter = adapters::ALL.iter().find(|adapter| name.as_ref().is_ok_and(|name| adapter.name() == name));
    // Only a run of its own needs the root, which may be costly to find.
    let root = adapter.filter(|_| variables::text(Run::FOLDER_VARIABLE).is_none());
    let root = root.and_then(|adapter| root::of_build(*adapter, &context.folder));
    let run = own.enter(root.as_ref().unwrap_or(&context.folder), Box::new(observer)).map_err(Failure::new)?;
    let serve = || -> Result<(), AdapterError> {
        match (adapter, name?) {
            (Some(adapter), _) => adapter.serve(&mut conversation, &run),
            (None, name) if name == generic::NAME => Ok(generic::serve(&mut conversation, &run)?),
            (None, name) => {
                Err(format!("a hook asks for the unknown adapter `{name:.40}`, not for `{}`", generic::NAME).into())
            }
        }
    };
    Ok(serve().map_or_else(
        |error| {
            run.warn(format!("{error}; this execution of tests is not recorded"));
            Exit::FAILURE
        },
        |()| Exit::SUCCESS,
    ))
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
