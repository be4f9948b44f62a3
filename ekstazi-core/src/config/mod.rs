//! What the user configures: `ekstazi.toml`, `.ekstazirc`, and the options of one run.

mod budget;
mod ekstazirc;
mod options;
mod patterns;
pub mod properties;
mod settings;
mod shard;
mod toml_error;
mod unmatched;

pub use budget::Budget;
pub use options::{Distrust, Options};
pub(crate) use patterns::{Form, LoosePattern, PathPattern};
pub use patterns::{NamePatterns, PathPatterns, Reading};
pub use settings::{DeclaredInputs, Settings};
pub use shard::Shard;
pub(crate) use unmatched::Unmatched;
