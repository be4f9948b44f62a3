//! `ekstazi hook`: the process that a hook inside the build starts, to ask which tests to run.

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
    let own = OwnRun::new(context, arguments.dry_run.then_some(Mode::DryRun));
    // The build decides what to do about a signal. If the build ends, our input closes and we end too.
    let interrupted = process::survive_terminal_signals().map_err(Failure::new)?;
    let exit = match arguments.shim.split_first() {
        Some((shim_name, rest)) => {
            let name: OsString = ["ekstazi-".as_ref(), shim_name.as_os_str()].into_iter().collect();
            shim::run(&[&[name], rest].concat(), Some(&own))
                .ok_or_else(|| Failure::usage(format!("no hook is named {}; upgrade ekstazi", shim_name.display())))?
        }
        None if variables::switch(variables::SKIP)? == Some(true) => Exit::FAILURE,
        None => serve_hook(&own, context, UntilInterrupted(interrupted))?,
    };
    own.end(exit);
    Ok(exit)
}

fn serve_hook(own: &OwnRun<'_>, context: &Context, observer: UntilInterrupted) -> Result<Exit, Failure> {
    let mut connection = HookConnection::new(io::stdin().lock(), io::stdout().lock());
    let name = connection.greeting();
    let adapter = adapters::ALL.iter().find(|adapter| name.as_ref().is_ok_and(|name| adapter.name() == name));
    // Finding the root can be slow, and is needed only if this process starts the run.
    let root = adapter.filter(|_| variables::text(Run::FOLDER_VARIABLE).is_none());
    let root = root.and_then(|adapter| root::of_build(*adapter, &context.folder));
    let run = own.enter(root.as_ref().unwrap_or(&context.folder), Box::new(observer)).map_err(Failure::new)?;
    let serve = || -> Result<(), AdapterError> {
        match (adapter, name?) {
            (Some(adapter), _) => adapter.serve(&mut connection, &run),
            (None, name) if name == generic::NAME => Ok(generic::serve(&mut connection, &run)?),
            (None, name) => Err(format!(
                "a hook asked for the unknown adapter `{name:.40}`; a custom hook must ask for `{}`",
                generic::NAME
            )
            .into()),
        }
    };
    Ok(serve().map_or_else(
        |error| {
            run.warn(format!("{error}; these tests are not recorded, so they will run again next time"));
            Exit::FAILURE
        },
        |()| Exit::SUCCESS,
    ))
}

/// Suppresses warnings after Ctrl-C, since the user already knows the cause.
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
