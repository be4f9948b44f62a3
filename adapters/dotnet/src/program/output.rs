//! What is in a test project's output folder: which assemblies the project built, and which came from packages.

use std::path::{Path, PathBuf};

use ekstazi_base::json;
use serde_json::Value;
use walkdir::WalkDir;

use crate::error::Error;

pub struct Output {
    pub folder: PathBuf,
    /// The test assembly first, then the assemblies of the projects that it refers to.
    pub own: Vec<PathBuf>,
    /// The satellite assemblies of `own`, which contain translated resources.
    pub satellites: Vec<PathBuf>,
    /// All other assemblies and native libraries that the host may load.
    pub libraries: Vec<PathBuf>,
    pub packages: Vec<Package>,
    /// The `runtimeOptions` that the program starts with.
    pub runtime_options: Value,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Package {
    pub name: String,
    /// The version and the hash.
    pub release: String,
    /// Where its assemblies are, if they are all copied to the output folder.
    pub assemblies: Vec<PathBuf>,
}

impl Output {
    pub fn of(test_assembly: &Path) -> Result<Self, Error> {
        let folder = test_assembly.parent().unwrap_or(test_assembly).to_owned();
        let dependencies: Value = json::read(&test_assembly.with_extension("deps.json"))?;
        let runtime_options =
            json::read::<Value>(&test_assembly.with_extension("runtimeconfig.json"))?["runtimeOptions"].take();
        let target = &dependencies["targets"][dependencies["runtimeTarget"]["name"].as_str().unwrap_or_default()];
        let (mut own, mut packages) = (vec![test_assembly.to_owned()], Vec::new());
        for (name, library) in dependencies["libraries"].as_object().into_iter().flatten() {
            let files = target[name]["runtime"].as_object().into_iter().flatten();
            let paths = files.map(|(file, _)| folder.join(file.rsplit('/').next().unwrap_or(file)));
            match library["type"].as_str() {
                Some("project") => own.extend(paths.filter(|path| path.is_file() && path != test_assembly)),
                Some("package") => {
                    let (name, version) = name.split_once('/').unwrap_or((name, ""));
                    let release = format!("{version} {}", library["sha512"].as_str().unwrap_or_default());
                    packages.push(Package { name: name.to_owned(), release, assemblies: paths.collect() });
                }
                // A direct reference to a file is found below, among the libraries.
                _ => {}
            }
        }
        own[1..].sort();
        own.dedup();
        packages.sort();

        let (mut satellites, mut libraries) = (Vec::new(), Vec::new());
        let native = WalkDir::new(folder.join("runtimes")).follow_links(true).sort_by_file_name();
        let near = WalkDir::new(&folder).follow_links(true).max_depth(2).sort_by_file_name();
        let files = near.into_iter().flatten().map(|entry| (entry.depth() == 1, entry));
        for (is_loadable, entry) in files.chain(native.into_iter().flatten().map(|entry| (true, entry))) {
            let name = entry.file_name().to_string_lossy();
            let is_code = name.ends_with(".dll") || name.ends_with(".so") || name.contains(".so.");
            match name.strip_suffix(".resources.dll") {
                _ if !is_code || !entry.file_type().is_file() || own.iter().any(|path| path == entry.path()) => {}
                Some(of) if own.contains(&folder.join(format!("{of}.dll"))) => satellites.push(entry.into_path()),
                satellite if is_loadable || satellite.is_some() => libraries.push(entry.into_path()),
                _ => {}
            }
        }
        Ok(Self { folder, own, satellites, libraries, packages, runtime_options })
    }

    /// The names of the libraries beside the test assembly, without their extension.
    pub fn library_names(&self) -> impl Iterator<Item = &str> {
        let beside = self.libraries.iter().filter(|path| path.parent() == Some(&self.folder));
        beside.filter_map(|path| path.file_stem()?.to_str())
    }
}
