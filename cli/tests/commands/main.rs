//! Drives the real binary, with a shell script for the build tool.
#![cfg(unix)]

mod analysis;
mod audit;
mod cache;
mod faults;
mod flaky;
mod inspection;
mod junit;
mod obstacles;
mod origins;
mod patterns;
mod plain;
mod process;
mod project;
mod remote;
mod schedule;
mod selection;
mod settings;
mod shards;
#[path = "../signals/mod.rs"]
mod signals;
mod since;
mod store;
mod trials;
mod unsaved;
mod watch;
mod welcome;
