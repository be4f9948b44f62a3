//! Assemblies, read outside any build.

use std::fs;
use std::path::{Path, PathBuf};

use ekstazi_core::internal::design::Type;
use ekstazi_core::internal::graph::Graph;
use ekstazi_core::internal::{AdapterError, Platform};

use crate::program::Program;
use crate::{design, graph};

pub struct Clr;

impl Platform for Clr {
    fn reads(&self, path: &Path) -> bool {
        path.extension().is_some_and(|it| it == "dll")
    }

    /// Of several configurations and frameworks, the one that was built last counts.
    fn outputs_in(&self, folder: &Path) -> Vec<PathBuf> {
        let inside = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let is_project =
            |path: &PathBuf| graph::TOOL.build_files.iter().any(|end| path.to_string_lossy().ends_with(end));
        let newest = |project: PathBuf| {
            let name = project.with_extension("dll").file_name()?.to_owned();
            let built = inside(folder.join("bin")).flat_map(inside).map(|output| output.join(&name));
            built.filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, path))).max().map(|(_, path)| path)
        };
        inside(folder.to_owned()).filter(is_project).filter_map(newest).collect()
    }

    fn graph(&self, paths: &[PathBuf]) -> Result<Graph, AdapterError> {
        Ok(graph::of(&Program::read(paths, Path::new(""))?))
    }

    fn types(&self, paths: &[PathBuf]) -> Result<Vec<Vec<Type>>, AdapterError> {
        Ok(design::types(&Program::read(paths, Path::new(""))?)?)
    }
}
