//! Reads compiled classes outside any build, for the analyses and for selection by a diff.

mod design;
pub mod graph;

use std::path::{Path, PathBuf};

use ekstazi_adapter::{AdapterError, CodeReader};
use ekstazi_analysis::design::Type;
use ekstazi_base::{FileCache, paths_in};
use ekstazi_core::diff::graph::Graph;

pub(crate) struct ClassReader;

impl CodeReader for ClassReader {
    fn reads(&self, path: &Path) -> bool {
        path.is_dir() || path.extension().is_some_and(|it| it == "jar")
    }

    fn outputs_in(&self, folder: &Path) -> Vec<PathBuf> {
        let by_gradle = paths_in(&folder.join("build/classes")).flat_map(|language| paths_in(&language));
        let by_maven = ["target/classes", "target/test-classes"].map(|path| folder.join(path));
        by_gradle.chain(by_maven).filter(|path| path.is_dir()).collect()
    }

    fn graph(&self, paths: &[PathBuf]) -> Result<Graph, AdapterError> {
        Ok(graph::read(paths, &FileCache::default())?)
    }

    fn types(&self, paths: &[PathBuf]) -> Result<Vec<Vec<Type>>, AdapterError> {
        Ok(design::types(paths)?)
    }
}
