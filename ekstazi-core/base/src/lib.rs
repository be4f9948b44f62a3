//! The plumbing below ekstazi's other crates: checksums, errors, stored files, paths, text and the operating system.
//!
//! It knows nothing of tests. Only [`Checksum`] is a stable API, which `ekstazi-core` re-exports.

mod checksum;
pub mod envelope;
mod error;
pub mod exact_text;
mod file_cache;
pub mod file_lock;
mod home;
pub mod json;
pub mod lines;
pub mod os;
mod paths;
pub mod redaction;
mod temporary_folder;
pub mod text;
mod time;
mod variables;

pub use checksum::{Checksum, Hasher};
pub use error::Error;
pub use file_cache::{FileCache, changed_since};
pub use home::{expand_home, user_cache};
pub use paths::{modified, normalised, paths_in, relative_to, stamp};
pub use temporary_folder::TemporaryFolder;
pub use time::{moment, not_before, now};
pub use variables::own_variables;
