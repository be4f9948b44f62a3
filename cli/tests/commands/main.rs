//! Drives the real binary, with a shell script for the build tool.
#![cfg(unix)]

mod inspection;
mod junit;
mod process;
mod project;
mod schedule;
mod selection;
mod settings;
mod store;
mod trials;
mod watch;
