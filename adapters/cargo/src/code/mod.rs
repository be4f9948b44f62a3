//! From the objects of one link to a checksum for each function, which is appended to the linked program.

mod cones;
mod graph;
mod harness;
mod image;
mod libraries;
mod link_line;
mod map;
mod methods;
mod names;
mod reporters;
mod survey;

#[cfg(any(fuzzing, test))]
pub use self::{graph::Graph, image::Image};
pub use link_line::LinkLine;
pub use map::{Checksums, Frame, Function, FunctionId, Static, StaticId, Structure};
pub use names::{Traits, may_have_traits, readable};
pub use survey::{mapped, survey};
