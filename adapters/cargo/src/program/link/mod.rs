//! Derives a program's code map from the objects of its link. [`add_code_map`] is the entry point.

mod closures;
mod doctest_programs;
mod graph;
mod harness;
mod image;
mod libraries;
mod link_line;
mod literals;
mod log_messages;
mod mapping;
mod methods;
mod probed_functions;

#[cfg(any(fuzzing, test))]
pub use self::{graph::Graph, image::Image};
pub use doctest_programs::{DoctestProgram, Place};
pub use link_line::LinkLine;
pub use mapping::add_code_map;
