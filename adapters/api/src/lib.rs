//! What an adapter implements, and the parts that adapters share: the hook protocol, shims, file patches, the hook
//! cache and reports in XML. This is not a stable API.

mod adapter;
mod code_reader;
mod error;
mod file_patch;
pub mod generic;
mod generic_origins;
pub mod hook_cache;
pub mod hook_progress;
pub mod junit;
mod process;
mod protocol;
mod shim;
pub mod xml;

pub use adapter::{Adapter, BuildTool, Diagnosis, Diagnostics, Inspector, Installer, Launch, Launcher, Repeatable};
pub use code_reader::CodeReader;
pub use error::AdapterError;
pub use file_patch::FilePatch;
pub use process::status_of;
pub use protocol::HookConnection;
pub use shim::ShimCall;
