//! Compiled classes, read outside any build.

use std::fs;
use std::path::{Path, PathBuf};

use ekstazi_core::internal::design::Type;
use ekstazi_core::internal::graph::Graph;
use ekstazi_core::internal::{AdapterError, FileCache, Platform};

pub(crate) struct Jvm;

impl Platform for Jvm {
    fn reads(&self, path: &Path) -> bool {
        path.is_dir() || path.extension().is_some_and(|it| it == "jar")
    }

    fn outputs_in(&self, folder: &Path) -> Vec<PathBuf> {
        let inside = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let by_maven = ["target/classes", "target/test-classes"].map(|path| folder.join(path));
        inside(folder.join("build/classes")).flat_map(inside).chain(by_maven).filter(|path| path.is_dir()).collect()
    }

    fn graph(&self, paths: &[PathBuf]) -> Result<Graph, AdapterError> {
        Ok(crate::graph::read(paths, &FileCache::default())?)
    }

    fn types(&self, paths: &[PathBuf]) -> Result<Vec<Vec<Type>>, AdapterError> {
        Ok(crate::design::types(paths)?)
    }
}
