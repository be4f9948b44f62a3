//! What `ekstazi init` adds to a project, so that a plain `mvn` or `gradle` command selects tests.

pub mod gradle;
pub mod maven;
