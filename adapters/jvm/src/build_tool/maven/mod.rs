//! The user's Maven command, installation and POMs, and the supported versions.

pub mod command_line;
pub mod installation;
pub mod reactor;
pub mod version;
