//! Lists of wildcard patterns, as the settings hold them.

mod names;
mod paths;
mod resemblance;
mod spelling;

pub use names::NamePatterns;
pub(crate) use paths::{Form, PathPattern};
pub use paths::{PathPatterns, Reading};
pub(crate) use resemblance::Resemblance;
