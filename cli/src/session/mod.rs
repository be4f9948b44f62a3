//! One run from start to end: its options, the build command, the pull before it and the push after it.
//!
//! Under `ekstazi run`, [`build`] starts the run and hooks join it. Under a plain command (the build tool's own, after
//! `ekstazi init`), each hook process starts its own through [`own_run`].

pub mod build;
mod build_identity;
mod ci_inputs;
pub mod context;
pub mod own_run;
mod plain_files;
mod shard_plan;
pub mod shim;
