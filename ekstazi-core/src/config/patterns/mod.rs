//! Lists of wildcard patterns, as the settings hold them.

mod literal;
mod loose;
mod names;
mod paths;
mod spelling;

pub(crate) use loose::LoosePattern;
pub use names::NamePatterns;
pub(crate) use paths::{Form, PathPattern};
pub use paths::{PathPatterns, Reading};
