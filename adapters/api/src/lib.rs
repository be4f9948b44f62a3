//! What an adapter implements, and the parts that adapters share. None of it is promised to other crates.

mod adapter;
mod code_reader;
mod error;
mod file_patch;
pub mod generic;
pub mod hook_cache;
mod process;
mod protocol;
mod shim;

pub use adapter::{Adapter, BuildTool, Diagnosis, Diagnostics, Inspector, Installer, Launch, Launcher, Repeatable};
pub use code_reader::CodeReader;
pub use error::AdapterError;
pub use file_patch::FilePatch;
pub use process::status_of;
pub use protocol::HookConnection;
pub use shim::ShimCall;
