//! Starts Maven or Gradle with ekstazi's hooks, and answers the hook for each execution of tests.
//!
//! Each build tool's folder turns the hook's request into a [`TestRun`](crate::record::TestRun), opens a
//! [`Session`](crate::record::Session) on it, and sends the session's choice back as commands.

mod common;
mod gradle;
mod maven;
mod request;

pub use gradle::Gradle;
pub use maven::Maven;
