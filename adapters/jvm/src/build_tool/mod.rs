//! What can be found out about the user's Maven, Gradle and JVM before a build starts: command lines, wrappers,
//! versions, POMs and JVM options.

pub mod gradle;
pub mod jvm;
pub mod jvm_options;
pub mod maven;
pub mod wrapper;
