//! Reads assemblies outside any build, for `ekstazi graph`, `analyze` and `report`.

mod design;

use std::path::{Path, PathBuf};

use ekstazi_adapter::{AdapterError, CodeReader};
use ekstazi_analysis::design::Type;
use ekstazi_base::paths_in;
use ekstazi_core::diff::graph::Graph;

use crate::program::{Program, graph};

pub struct Clr;

impl CodeReader for Clr {
    fn reads(&self, path: &Path) -> bool {
        path.extension().is_some_and(|it| it == "dll")
    }

    /// If a project has several configurations or target frameworks, this takes the most recently built output.
    fn outputs_in(&self, folder: &Path) -> Vec<PathBuf> {
        let is_project =
            |path: &PathBuf| graph::TOOL.build_files.iter().any(|end| path.to_string_lossy().ends_with(end));
        let newest = |project: PathBuf| {
            let name = project.with_extension("dll").file_name()?.to_owned();
            let built = paths_in(&folder.join("bin")).flat_map(|it| paths_in(&it)).map(|output| output.join(&name));
            built.filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, path))).max().map(|(_, path)| path)
        };
        paths_in(folder).filter(is_project).filter_map(newest).collect()
    }

    fn graph(&self, paths: &[PathBuf]) -> Result<Graph, AdapterError> {
        Ok(graph::of(&Program::read(paths, Path::new(""))?))
    }

    fn types(&self, paths: &[PathBuf]) -> Result<Vec<Vec<Type>>, AdapterError> {
        Ok(design::types(&Program::read(paths, Path::new(""))?)?)
    }
}
