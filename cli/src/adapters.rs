//! The build tools that this binary supports.

use std::ffi::OsString;

use ekstazi_core::internal::Adapter;

/// Where several claim a folder, the first has it.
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
