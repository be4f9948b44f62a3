//! The source files of a crate, from the dep-info file (`.d`) that the compiler writes beside each output.

use std::env;
use std::path::{Path, PathBuf};

use ekstazi_base::{exact_text, text};

/// The files that the compiler read for an output, the root source first. `folder` is where the compiler ran.
pub fn sources_of(output: &Path, folder: &Path) -> Vec<PathBuf> {
    let rules = text::read(output.with_extension("d")).unwrap_or_default();
    let sources = rules.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.strip_suffix(':'));
    sources.map(|source| folder.join(source.replace("\\ ", " "))).collect()
}

/// The variables that the compiler read for an output, as through `env!`.
pub fn variables_of(output: &Path) -> Vec<String> {
    let rules = text::read(output.with_extension("d")).unwrap_or_default();
    let entries = rules.lines().filter_map(|line| line.strip_prefix("# env-dep:"));
    entries.map(|entry| entry.split('=').next().unwrap_or(entry).to_owned()).collect()
}

/// The root source file of a test program that has no note, relative to its package's folder.
pub fn root_source_of(program: &Path, workspace: &Path) -> String {
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    match sources_of(program, workspace).first().and_then(|source| source.strip_prefix(package).ok()) {
        Some(source) => exact_text::slashed(source),
        None => program.file_name().unwrap_or_default().to_string_lossy().into_owned(),
    }
}
