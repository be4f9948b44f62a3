//! Regression test selection that knows no build tool and starts no process.

mod checksum;
mod error;
mod file_cache;
pub mod lines;
pub mod sealed;

pub use checksum::{Checksum, Hasher};
pub use error::Error;
pub use file_cache::FileCache;
