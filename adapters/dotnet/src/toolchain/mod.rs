//! The user's .NET tools: the installed SDKs and runtimes, MSBuild's files, and the hooks that are built with them.

mod compiler;
pub mod hooks;
pub mod installation;
pub mod msbuild;
pub mod projects;

pub use compiler::lint_hooks;
pub use hooks::Hooks;
pub use installation::Installation;
