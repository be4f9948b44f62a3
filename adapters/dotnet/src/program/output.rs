//! What is in a test project's output folder: which assemblies the project built, and which came from packages.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use walkdir::WalkDir;

use crate::Error;

pub struct Output {
    pub folder: PathBuf,
    /// The test assembly first, then those of the projects that it refers to.
    pub own: Vec<PathBuf>,
    /// The translated resources of those.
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
        let dependencies = read_json(&test_assembly.with_extension("deps.json"))?;
        let runtime_options = read_json(&test_assembly.with_extension("runtimeconfig.json"))?["runtimeOptions"].take();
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
                // A plain reference to a file counts by that file.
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

    /// Whether the test platform's `testconfig.json` holds a word, which is given in lower case.
    pub fn configures(&self, word: &str) -> bool {
        let text = fs::read_to_string(self.own[0].with_extension("testconfig.json"));
        text.is_ok_and(|text| text.to_lowercase().contains(word))
    }

    /// The names of the libraries beside the test assembly, without their extension.
    pub fn library_names(&self) -> impl Iterator<Item = &str> {
        let beside = self.libraries.iter().filter(|path| path.parent() == Some(&self.folder));
        beside.filter_map(|path| path.file_stem()?.to_str())
    }
}

/// Reads a JSON file that the build wrote.
fn read_json(path: &Path) -> Result<Value, Error> {
    let text = fs::read_to_string(path).map_err(Error::file("read", path))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|source| Error::Json { path: path.to_owned(), source })
}
