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
        json::read(path).ok()
    }
}
