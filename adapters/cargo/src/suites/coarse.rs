//! What tests depend on where nothing can be traced: their whole program, the project's files and all variables.

use std::env;
use std::path::{Path, PathBuf};

use ekstazi_core::internal::{Checksum, Findings, Hasher, Inputs, Key, KeyId, Kind, Run, paths_in};
use walkdir::{DirEntry, WalkDir};

use crate::arrangement::Arrangement;
use crate::profile;

/// Adds them to the setting.
pub fn describe(inputs: &mut Inputs, run: &Run, arrangement: &Arrangement, built: &[PathBuf]) {
    let (programs, files) = (checksum(inputs, &arrangement.own_target, built), project_files(inputs, run, arrangement));
    inputs.set("what the build made", programs);
    inputs.set("a file of the project", files);
}

/// What a pass depends on beyond the setting, unless a file has changed during the run.
pub fn keys(
    inputs: &Inputs,
    run: &Run,
    arrangement: &Arrangement,
    findings: &mut Findings,
) -> Result<Vec<KeyId>, String> {
    let is_input = |entry: &DirEntry| counts(entry, inputs, arrangement);
    let mut files = WalkDir::new(&run.project.root).into_iter().filter_entry(is_input).flatten();
    match files.find(|entry| entry.file_type().is_file() && inputs.has_changed_since_start(entry.path())) {
        Some(entry) => Err(format!("{} changed during the run", entry.path().display())),
        None => Ok(vec![findings.id(Key::new(Kind::Variables, ""))]),
    }
}

/// A test program, with the programs and shared libraries of the build that its tests may start or load.
pub fn built_beside(program: &Path) -> Vec<PathBuf> {
    let folder = program.parent().unwrap_or(program);
    let profile = profile::around(program).or(folder.parent()).unwrap_or(folder);
    let is_library = |path: &PathBuf| path.extension().is_some_and(|it| it == env::consts::DLL_EXTENSION);
    let is_program = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        path.is_file() && !name.starts_with('.') && path.extension().unwrap_or_default() == env::consts::EXE_EXTENSION
    };
    let mut built: Vec<PathBuf> = paths_in(profile)
        .chain(paths_in(&profile.join("examples")))
        .filter(|it| is_program(it) || is_library(it))
        .collect();
    built.extend(paths_in(folder).chain(profile::compiler_output(profile)).filter(is_library));
    built.push(program.to_owned());
    built.sort();
    built.dedup();
    built
}

fn project_files(inputs: &Inputs, run: &Run, arrangement: &Arrangement) -> Option<Checksum> {
    let walk = WalkDir::new(&run.project.root).follow_links(true).sort_by_file_name().into_iter();
    let entries: Vec<DirEntry> =
        walk.filter_entry(|entry| counts(entry, inputs, arrangement)).collect::<Result<_, _>>().ok()?;
    let files: Vec<PathBuf> =
        entries.into_iter().filter(|it| it.file_type().is_file()).map(DirEntry::into_path).collect();
    checksum(inputs, &run.project.root, &files)
}

/// Rust sources count through what was built from them, but a package's tests may read its own as data.
fn counts(entry: &DirEntry, inputs: &Inputs, arrangement: &Arrangement) -> bool {
    let path = entry.path();
    let is_foreign_source = || {
        let package = path.ancestors().skip(1).find(|folder| folder.join("Cargo.toml").is_file());
        let own = env::var_os("CARGO_MANIFEST_DIR").and_then(|folder| dunce::canonicalize(folder).ok());
        own.is_some() && package != own.as_deref()
    };
    entry.file_name() != ".git"
        && path != arrangement.plain_target
        && !path.join("CACHEDIR.TAG").is_file()
        && inputs.counts(path)
        && !(path.extension().is_some_and(|extension| extension == "rs") && is_foreign_source())
}

fn checksum(inputs: &Inputs, base: &Path, files: &[PathBuf]) -> Option<Checksum> {
    let mut hasher = Hasher::new("files");
    for file in files {
        let name = file.strip_prefix(base).unwrap_or(file);
        hasher.part(name.as_os_str().as_encoded_bytes()).checksum(inputs.files().content(file).ok()?);
    }
    Some(hasher.finish())
}
