//! The packages that a test program is built from, for choosing by a diff.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use cargo_metadata::{DependencyKind, Package};
use ekstazi_base::paths_in;
use ekstazi_core::diff::{Layout, Tool};

use crate::arrangement::Arrangement;
use crate::compilation::{Compilation, sources_of};
use crate::profile;
use crate::workspace::metadata;

pub const TOOL: Tool = Tool {
    build_files: &["Cargo.toml"],
    output_folders: &["target"],
    builder_words: &[],
    has_hidden_parts: false,
    may_be_data: Some(is_test_data),
};

/// The layout of the package that cargo is testing. `notes` are the places of the notes of the crates under test.
pub fn of(arrangement: &Arrangement, mut notes: Vec<PathBuf>, depth: Option<usize>) -> Result<Layout, String> {
    let home = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").ok_or("cargo did not name the package's folder")?);
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    let packages =
        metadata(cargo.current_dir(&arrangement.workspace), &[]).map_err(|error| error.to_string())?.packages;
    let manifest = fs::read_to_string(arrangement.workspace.join("Cargo.toml")).unwrap_or_default();
    let is_patched = manifest.lines().any(|line| ["[patch", "[replace"].iter().any(|it| line.trim().starts_with(it)));
    let mut parts = below(&home, &packages, depth).filter(|_| !is_patched);
    if let Some(output) = notes.first().filter(|_| !arrangement.has_probes) {
        let way = profile::way_to(output, &arrangement.build);
        match below(&home, &packages, None).and_then(|all| libraries(&all, &packages, &way, &arrangement.build)) {
            Some(libraries) => notes.extend(libraries),
            None => parts = None,
        }
    }
    // Only these files show a source from outside any package, but they do not tell how far away it is.
    let mut compiled = compiled(notes, &arrangement.workspace);
    if let Some(parts) = parts.as_ref().filter(|_| depth.is_some()) {
        let folders = packages.iter().filter_map(|package| package.manifest_path.parent());
        let is_near: BTreeMap<PathBuf, bool> = folders
            .filter_map(|folder| Some((dunce::canonicalize(folder).ok()?, parts.iter().any(|part| part == folder))))
            .collect();
        compiled.retain(|source| source.ancestors().find_map(|folder| is_near.get(folder)) != Some(&false));
    }
    Ok(Layout { tool: TOOL, home, parts, compiled, ..Layout::default() })
}

/// The folders of a package and of those that it depends on by path, unless one is no member of the workspace.
fn below(home: &Path, packages: &[Package], depth: Option<usize>) -> Option<Vec<PathBuf>> {
    let (mut found, mut start) = (vec![home.to_owned()], 0);
    for _ in 0..=depth.unwrap_or(packages.len()).min(packages.len()) {
        let level = std::mem::replace(&mut start, found.len())..found.len();
        for index in level {
            let package = packages.iter().find(|it| it.manifest_path.parent().is_some_and(|at| at == found[index]))?;
            let needed = package.dependencies.iter().filter(|it| index == 0 || it.kind != DependencyKind::Development);
            for folder in needed.filter_map(|dependency| Some(dependency.path.clone()?.into_std_path_buf())) {
                found.extend((!found.contains(&folder)).then_some(folder));
            }
        }
    }
    Some(found)
}

/// Where the notes of these packages' libraries would be, if each is found. Without probes no note leads to them.
fn libraries(folders: &[PathBuf], packages: &[Package], way: &[String], build: &Path) -> Option<Vec<PathBuf>> {
    // Macros are built for the host, whose profiles stand directly in the build folder.
    let profiles = BTreeSet::from([build.join(way.join("/")), build.join(way.last()?)]);
    let outputs: Vec<PathBuf> = profiles.iter().flat_map(|profile| paths_in(&profile.join("deps"))).collect();
    let is_part =
        |package: &&Package| folders.iter().any(|it| package.manifest_path.parent().is_some_and(|at| at == it));
    let targets = packages.iter().filter(is_part).flat_map(|package| &package.targets);
    let mut found = Vec::new();
    for library in targets.filter(|it| it.is_lib() || it.is_rlib() || it.is_proc_macro()) {
        let is_its_list = |path: &&PathBuf| {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            path.extension().is_some_and(|it| it == "d") && stem.split('-').next() == Some(&library.name)
        };
        outputs.iter().find(is_its_list)?;
        found.extend(outputs.iter().filter(is_its_list).map(|list| Compilation::place_for_program(list)));
    }
    Some(found)
}

fn compiled(mut waiting: Vec<PathBuf>, workspace: &Path) -> BTreeSet<PathBuf> {
    let (mut seen, mut sources) = (BTreeSet::new(), BTreeSet::new());
    while let Some(place) = waiting.pop() {
        let note = Compilation::read(&place);
        if seen.insert(place.clone()) && note.as_ref().is_none_or(|note| note.folder.starts_with(workspace)) {
            let folder = note.as_ref().map_or(workspace, |note| &note.folder);
            sources.extend(sources_of(&place, folder).iter().filter_map(|source| dunce::canonicalize(source).ok()));
            waiting.extend(note.into_iter().flat_map(|note| note.dependencies));
        }
    }
    sources
}

/// An unusual folder, or one below `tests` that is no module, may hold sources that a test reads with their layout.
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
