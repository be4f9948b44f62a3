//! Chooses, runs and records the tests of one program, or the doctests of one crate.
//!
//! Each kind of suite has a public module: [`libtest`], [`nextest`], [`whole`], [`observed`], [`doctests`] and [`plain`].

mod admission;
mod diff_layout;
pub mod doctests;
mod global_inputs;
pub mod libtest;
mod listing;
mod named;
pub mod nextest;
pub mod observed;
mod ordering;
pub mod plain;
mod scope;
mod single_unit;
mod summary;
pub mod test_program;
mod triggers;
pub mod whole;

pub use diff_layout::TOOL;
