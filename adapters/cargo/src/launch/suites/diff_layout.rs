//! The packages and the source files that a suite is built from, for choosing by a diff (`--since`).

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::{DependencyKind, Package};
use ekstazi_base::paths_in;
use ekstazi_core::diff::{Layout, Tool};

use crate::launch::command::workspace::metadata;
use crate::launch::run_configuration::RunConfiguration;
use crate::program::compilation::Compilation;
use crate::program::sources::sources_of;
use crate::program::{profile, toml_file};

/// What the diff must know of cargo.
pub const TOOL: Tool = Tool {
    build_files: &["Cargo.toml"],
    output_folders: &["target"],
    generator_words: &[],
    has_hidden_parts: false,
    may_be_data: Some(is_test_data),
};

/// The layout of the package that cargo is testing. `notes` are the paths of the notes of the crates under test.
pub fn of(configuration: &RunConfiguration, mut notes: Vec<PathBuf>, depth: Option<usize>) -> Result<Layout, String> {
    let home = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").ok_or("cargo did not name the package's folder")?);
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    let packages =
        metadata(cargo.current_dir(&configuration.workspace), &[]).map_err(|error| error.to_string())?.packages;
    // A patch can make any package depend on a member, which `cargo metadata --no-deps` does not show.
    let manifest = toml_file::read(&configuration.workspace.join("Cargo.toml"));
    let is_patched = manifest.is_none_or(|it| it.contains_key("patch") || it.contains_key("replace"));
    let mut parts = package_folders(&home, &packages, depth).filter(|_| !is_patched);
    if let Some(output) = notes.first().filter(|_| !configuration.has_probes) {
        let profile_folders = profile::folders_to(output, &configuration.build);
        match package_folders(&home, &packages, None)
            .and_then(|all| libraries(&all, &packages, &profile_folders, &configuration.build))
        {
            Some(libraries) => notes.extend(libraries),
            None => parts = None,
        }
    }
    // Only the dep-info files show a source that a crate takes from outside its package. They do not tell its depth, so
    // the sources of packages beyond `depth` are dropped here.
    let mut compiled = compiled(notes, &configuration.workspace);
    if let Some(parts) = parts.as_ref().filter(|_| depth.is_some()) {
        let folders = packages.iter().filter_map(|package| package.manifest_path.parent());
        let is_near: BTreeMap<PathBuf, bool> = folders
            .filter_map(|folder| Some((dunce::canonicalize(folder).ok()?, parts.iter().any(|part| part == folder))))
            .collect();
        compiled.retain(|source| source.ancestors().find_map(|folder| is_near.get(folder)) != Some(&false));
    }
    Ok(Layout { tool: TOOL, home, parts, compiled, ..Layout::default() })
}

/// The folders of a package and of its path dependencies, down to `depth`. `None` if one is not in the workspace.
fn package_folders(home: &Path, packages: &[Package], depth: Option<usize>) -> Option<Vec<PathBuf>> {
    let (mut found, mut start) = (vec![home.to_owned()], 0);
    for _ in 0..=depth.unwrap_or(packages.len()).min(packages.len()) {
        let level = std::mem::replace(&mut start, found.len())..found.len();
        for index in level {
            let package = packages.iter().find(|it| it.manifest_path.parent().is_some_and(|at| at == found[index]))?;
            let needed = package.dependencies.iter().filter(|it| index == 0 || it.kind != DependencyKind::Development);
            for folder in needed.filter_map(|dependency| Some(dependency.path.clone()?.into_std_path_buf())) {
                if !found.contains(&folder) {
                    found.push(folder);
                }
            }
        }
    }
    Some(found)
}

/// The paths that the notes of these packages' libraries would have, or `None` if a library is not found. A build
/// without probes writes no notes, so no note leads to them.
fn libraries(
    folders: &[PathBuf],
    packages: &[Package],
    profile_folders: &[String],
    build: &Path,
) -> Option<Vec<PathBuf>> {
    // Proc macros are built for the host, whose profiles are directly in the build folder.
    let profiles = BTreeSet::from([build.join(profile_folders.join("/")), build.join(profile_folders.last()?)]);
    let outputs: Vec<PathBuf> = profiles.iter().flat_map(|profile| paths_in(&profile.join("deps"))).collect();
    let is_part =
        |package: &&Package| folders.iter().any(|it| package.manifest_path.parent().is_some_and(|at| at == it));
    let targets = packages.iter().filter(is_part).flat_map(|package| &package.targets);
    let mut found = Vec::new();
    for library in targets.filter(|it| it.is_lib() || it.is_rlib() || it.is_proc_macro()) {
        let is_its_dep_info = |path: &&PathBuf| {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            path.extension().is_some_and(|it| it == "d") && stem.split('-').next() == Some(&library.name)
        };
        outputs.iter().find(is_its_dep_info)?;
        found.extend(outputs.iter().filter(is_its_dep_info).map(|list| Compilation::path_for_program(list)));
    }
    Some(found)
}

/// The source files of the crates with these notes, and of their dependencies in the workspace.
fn compiled(mut waiting: Vec<PathBuf>, workspace: &Path) -> BTreeSet<PathBuf> {
    let (mut seen, mut sources) = (BTreeSet::new(), BTreeSet::new());
    while let Some(note_path) = waiting.pop() {
        let note = Compilation::read(&note_path);
        if seen.insert(note_path.clone()) && note.as_ref().is_none_or(|note| note.folder.starts_with(workspace)) {
            let folder = note.as_ref().map_or(workspace, |note| &note.folder);
            sources.extend(sources_of(&note_path, folder).iter().filter_map(|source| dunce::canonicalize(source).ok()));
            waiting.extend(note.into_iter().flat_map(|note| note.dependencies));
        }
    }
    sources
}

/// Whether tests may read a source file as data, so that its layout counts: it is in an unusual folder, or in a folder
/// below `tests` that is not a module.
fn is_test_data(source: &Path) -> bool {
    let folders = source.ancestors().skip(1).take_while(|folder| !folder.join("Cargo.toml").is_file());
    match folders.collect::<Vec<_>>().split_last() {
        Some((top, inner)) if top.ends_with("tests") && !inner.is_empty() => {
            !inner.iter().any(|folder| ["main.rs", "mod.rs"].iter().any(|root| folder.join(root).is_file()))
        }
        Some((top, _)) => !["src", "tests", "examples", "benches"].iter().any(|usual| top.ends_with(usual)),
        None => false,
    }
}
