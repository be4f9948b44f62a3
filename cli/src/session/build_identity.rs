//! Identifies a build under a plain command, where no ekstazi process spans the whole build.

use std::ffi::OsString;
use std::path::Path;

use ekstazi_base::Checksum;
use ekstazi_base::os::Process;

use crate::arguments::variables;
use crate::os::process::parent_id;
use crate::project::adapters;

/// An id that all executions of this build share: the process of the user's command. A daemon serves many commands, so
/// its hook also names the build in `EKSTAZI_BUILD`.
pub fn identity() -> String {
    let name = variables::text(variables::BUILD).unwrap_or_default();
    let process = command().map(Process::identity).unwrap_or_default();
    Checksum::of([process.as_bytes(), name.as_encoded_bytes()].concat()).to_string()
}

fn command() -> Option<Process> {
    let own = Process(std::process::id());
    let Some(parent) = own.ancestors().find(|process| program(*process) != program(own)) else {
        return parent_id().map(Process);
    };
    let is_same_tool = |process: Process| program(process) == program(parent);
    let has_workers =
        adapters::recognising(&parent.words()).is_some() && parent.ancestors().next().is_some_and(is_same_tool);
    if !has_workers {
        return Some(parent);
    }
    // A worker may be left over from an earlier command, so the current command need not be our ancestor. Take the
    // youngest command of this tool that writes the same file.
    let file = |process: Process| {
        Some(
            Path::new(&process.variable(variables::JSON).or_else(|| process.variable(variables::JUNIT))?)
                .file_name()?
                .to_owned(),
        )
    };
    let commands = Process::all().filter(|process| is_same_tool(*process) && !process.ancestors().any(is_same_tool));
    let youngest = commands.filter(|process| file(*process) == file(own)).max_by_key(|process| process.start());
    youngest.or_else(|| parent.ancestors().take_while(|process| is_same_tool(*process)).last())
}

fn program(process: Process) -> Option<OsString> {
    Some(Path::new(process.words().first()?).file_name()?.to_owned())
}
