//! The build tools that this binary supports.

use std::ffi::OsString;
use std::path::Path;

use ekstazi_adapter::Adapter;

/// If several tools have a project in the same folder, the first in this list is used.
pub const ALL: &[&dyn Adapter] =
    &[&ekstazi_jvm::Maven, &ekstazi_jvm::Gradle, &ekstazi_cargo::Cargo, &ekstazi_dotnet::Dotnet];

/// The adapter of the build tool that `command` starts.
pub fn recognising(command: &[OsString]) -> Option<&'static dyn Adapter> {
    ALL.iter().copied().find(|adapter| adapter.recognises(command))
}

/// The tools' names, for a message.
pub fn names() -> String {
    ALL.iter().map(|adapter| adapter.name()).collect::<Vec<_>>().join(", ")
}

/// Whether one of the tools writes its output into this folder.
pub fn is_output(folder: &Path) -> bool {
    let mut tools = ALL.iter().filter(|adapter| adapter.output_folders().iter().any(|name| folder.ends_with(name)));
    tools.any(|adapter| folder.parent().is_some_and(|parent| adapter.usual_command(parent).is_some()))
}
