//! Finds things in the user's project: its build tool, its root folder and its files.

pub mod adapters;
pub mod root;
pub mod snapshot;
