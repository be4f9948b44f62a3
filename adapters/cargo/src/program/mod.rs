//! What the build made: how each crate was compiled, and the checksums of each program's machine code.
//!
//! A program that `ekstazi run` links has probes and a [code map](code_map), which [`link`] derives from its objects.
//! A program that plain cargo built has neither, and [`unprobed`] reads it as a whole.

pub mod code_map;
pub mod compilation;
pub mod crates;
pub mod current;
pub mod deferred;
pub mod executable;
pub mod link;
pub mod linking;
pub mod native_code;
pub mod needs;
pub mod optimised_packages;
pub mod outline;
pub mod probes;
pub mod profile;
pub mod sources;
pub mod symbols;
pub mod toml_file;
pub mod unprobed;
