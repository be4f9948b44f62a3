//! Accessors for the lines that only the Maven extension sends.

use std::path::PathBuf;

use crate::launch::request::Request;

impl Request {
    /// The elements of one of the mojo's parameters.
    pub fn parameters<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.all("parameter").filter(move |[found, _]| *found == name).map(|[_, value]| value)
    }

    /// One of the mojo's parameters, unless it is unset or blank.
    pub fn parameter<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.parameters(name).find(|value| !value.trim().is_empty())
    }

    /// One of the mojo's parameters that is a path.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.parameter(name).map(PathBuf::from)
    }

    /// The plugin's name, its version, and the execution's id.
    pub fn execution(&self) -> [&str; 3] {
        self.all("execution").next().unwrap_or([""; 3])
    }
}
