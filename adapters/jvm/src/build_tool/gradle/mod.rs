//! The user's Gradle command and distribution.

pub mod command_line;
pub mod installation;
