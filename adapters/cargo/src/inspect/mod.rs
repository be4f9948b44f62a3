//! Answers for the commands that run no test: the diagnosis of a toolchain, and the module of a source file.

pub mod diagnosis;
pub mod modules;
