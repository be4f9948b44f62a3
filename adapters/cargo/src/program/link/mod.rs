//! Derives a program's code map from the objects of its link. [`add_code_map`] does so after the link, and
//! [`LastLink::foresee`] gives the checksums without one.

mod analysis;
mod closures;
mod contents;
mod doctest_programs;
mod graph;
mod harness;
mod image;
mod last_link;
mod libraries;
mod link_line;
mod literals;
mod log_messages;
mod mapping;
mod methods;
mod objects;
mod probed_functions;
mod runtime;

#[cfg(any(fuzzing, test))]
pub use self::{graph::Graph, image::Image};
pub use doctest_programs::{DoctestProgram, Place};
pub use last_link::LastLink;
pub use link_line::LinkLine;
pub use mapping::add_code_map;
pub use objects::Objects;
pub use runtime::Runtime;
