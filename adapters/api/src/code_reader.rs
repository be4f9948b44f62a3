//! Reads an ecosystem's compiled code outside any build, for the commands that analyse code.

use std::path::{Path, PathBuf};

use ekstazi_analysis::design;
use ekstazi_core::diff::graph::Graph;

use crate::AdapterError;

/// A reader of compiled code. The JVM and .NET adapters each have one.
pub trait CodeReader: Sync {
    /// Whether a path may contain code that this reader understands.
    fn reads(&self, path: &Path) -> bool;

    /// Where a build usually puts the code of the module in a folder.
    fn outputs_in(&self, folder: &Path) -> Vec<PathBuf>;

    /// The static graph of the code at these paths.
    fn graph(&self, paths: &[PathBuf]) -> Result<Graph, AdapterError>;

    /// The types at each of these paths.
    fn types(&self, paths: &[PathBuf]) -> Result<Vec<Vec<design::Type>>, AdapterError>;
}
