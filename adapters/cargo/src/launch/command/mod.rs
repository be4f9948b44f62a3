//! What the user asked for: the command lines, the workspace, and the configuration of cargo and nextest.

pub mod cargo_config;
pub mod command_line;
pub mod compiler_arguments;
pub mod debug_information;
pub mod harness_options;
pub mod init_runner;
pub mod nextest_settings;
pub mod shared_libraries;
pub mod unsupported;
pub mod workspace;
