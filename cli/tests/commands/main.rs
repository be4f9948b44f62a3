//! Drives the real binary, with a shell script for the build tool.
#![cfg(unix)]

mod inspection;
mod process;
mod project;
mod selection;
mod settings;
mod store;
mod watch;
