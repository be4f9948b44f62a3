//! A crate's note: a JSON file beside the compiler's output, in which the compiler shim says how it compiled the crate.
//!
//! Notes stay in the target folder between runs. Their file names hold cargo's hash, which changes with the version of
//! the hooks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ekstazi_base::{Checksum, json};
use serde::{Deserialize, Serialize};

const EXTENSION: &str = "ekstazi";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Compilation {
    pub name: String,
    /// The root source file, relative to its package's folder.
    pub source: String,
    /// Where this note was written.
    #[serde(default)]
    pub path: PathBuf,
    /// The folder that the compiler ran in.
    pub folder: PathBuf,
    pub target: Option<String>,
    pub features: Vec<String>,
    /// The paths of the notes of its direct dependencies.
    pub dependencies: Vec<PathBuf>,
    /// The folders in which the compiler looked for indirect dependencies.
    pub searched: Vec<PathBuf>,
    /// The packages outside the workspace that may be optimised even if this crate is not.
    pub optimised_packages: BTreeSet<String>,
    pub has_probes: bool,
    /// Whether it is a test program with the standard harness.
    pub has_harness: bool,
    pub is_optimised: bool,
    /// Whether its link may be [deferred](super::deferred).
    #[serde(default)]
    pub may_defer_link: bool,
    /// A checksum of the options that change its code. There is none if it bundles a C library.
    pub options: Option<Checksum>,
}

impl Compilation {
    /// The path of a library's note.
    pub fn path_for_library(library: &Path) -> PathBuf {
        let name = library.file_name().unwrap_or_default().to_string_lossy();
        Self::path_for_program(&library.with_file_name(name.strip_prefix("lib").unwrap_or(&name)))
    }

    pub fn path_for_program(program: &Path) -> PathBuf {
        program.with_extension(EXTENSION)
    }

    /// The file in which the linker shim says why a program got no code map. `output` is the program or its note.
    pub fn path_of_link_failure(output: &Path) -> PathBuf {
        output.with_extension("unmapped")
    }

    pub fn read(path: &Path) -> Option<Self> {
        json::read::<Self>(path).ok().map(|note| note.moved_to(path))
    }

    /// Cargo compiles nothing anew after its target folder has moved, so the paths in a note must move along.
    fn moved_to(mut self, path: &Path) -> Self {
        let same = self.path.iter().rev().zip(path.iter().rev()).take_while(|(old, new)| old == new).count();
        let (Some(old), Some(new)) = (self.path.ancestors().nth(same), path.ancestors().nth(same)) else { return self };
        let moved = |path: &Path| path.strip_prefix(old).ok().filter(|_| same > 0).map(|rest| new.join(rest));
        for path in self.dependencies.iter_mut().chain(&mut self.searched) {
            *path = moved(path).unwrap_or_else(|| path.clone());
        }
        if let Some(folder) = moved(&self.folder).filter(|it| it.join("Cargo.toml").is_file()) {
            self.folder = folder;
        }
        self
    }
}
