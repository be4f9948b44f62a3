//! Everything that ekstazi prints or writes about a run: console messages, the summary, JSON and JUnit XML.

pub mod console;
pub mod hook_progress;
pub mod json;
pub mod junit;
pub mod lock_wait;
pub mod obstacles;
pub mod phrases;
pub mod relay;
pub mod remedies;
pub mod result_file;
pub mod selection;
pub mod summary;
