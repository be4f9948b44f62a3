//! From what the runtime reports in a test process to the dependencies of each test.

pub mod coverage;
pub mod dependencies;
pub mod log;
pub mod self_test;
pub mod streams;
