//! Cargo's model of a project.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use cargo_metadata::CrateType::{CDyLib, DyLib};
use cargo_metadata::{Metadata, MetadataCommand, Package, Target, TargetKind};
use ekstazi_base::exact_text;
use serde::{Deserialize, Serialize};

use super::command_line::CommandLine;
use super::shared_libraries::SharedLibrary;
use crate::Error;
use crate::tool::output_of;

#[derive(Clone, Debug)]
pub struct Workspace {
    pub root: PathBuf,
    /// Where cargo puts programs and libraries for the user.
    pub target: PathBuf,
    /// Where cargo puts all other files, test programs too. It is `target` unless `build-dir` is set.
    pub build: PathBuf,
    pub shared_libraries: Vec<SharedLibrary>,
    pub programs: Vec<NamedProgram>,
    /// The names of the members, and of the packages that they depend on directly.
    pub packages: BTreeSet<String>,
}

/// A target that may be built as a test program.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NamedProgram {
    pub package: String,
    /// The root source file, relative to the package's folder.
    pub source: String,
    /// What nextest calls it.
    pub binary_id: String,
}

impl NamedProgram {
    fn of(package: &Package, target: &Target) -> Self {
        let (name, folder) = (&package.name, package.manifest_path.with_file_name(""));
        let binary_id = match target.kind.first() {
            Some(TargetKind::Test) => format!("{name}::{}", target.name),
            Some(kind @ (TargetKind::Bin | TargetKind::Bench | TargetKind::Example)) => {
                format!("{name}::{kind}/{}", target.name)
            }
            _ => name.to_string(),
        };
        let source =
            exact_text::slashed(target.src_path.strip_prefix(folder).unwrap_or(&target.src_path).as_std_path());
        Self { package: name.to_string(), source, binary_id }
    }
}

impl Workspace {
    /// Runs `cargo metadata`, once for each command.
    pub fn of(line: &CommandLine) -> Result<Self, Error> {
        static LAST: Mutex<Option<(PathBuf, Vec<OsString>, Workspace)>> = Mutex::new(None);
        let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
        match &*last {
            Some((folder, words, workspace)) if (folder, words) == (&line.folder, &line.words) => Ok(workspace.clone()),
            _ => Ok(last.insert((line.folder.clone(), line.words.clone(), Self::ask(line)?)).2.clone()),
        }
    }

    fn ask(line: &CommandLine) -> Result<Self, Error> {
        let given = |option| line.values(option).flat_map(move |(value, _)| [option, value]);
        let options: Vec<&str> = ["--manifest-path", "--config", "-Z"].into_iter().flat_map(given).collect();
        let metadata = metadata(&mut line.cargo(), &options)?;
        let chosen = line.values("--target-dir").last().map(|(folder, _)| line.folder.join(folder));
        let target = chosen.unwrap_or_else(|| metadata.target_directory.clone().into());
        let apart = metadata.build_directory.filter(|build| *build != metadata.target_directory);
        let shared = |package: &Package| {
            let has = |wanted| package.targets.iter().any(|target| target.crate_types.contains(&wanted));
            (has(CDyLib) || has(DyLib)).then(|| SharedLibrary {
                package: package.name.to_string(),
                version: package.version.clone(),
                is_for_rust: has(DyLib),
            })
        };
        let dependencies = metadata.packages.iter().flat_map(|it| &it.dependencies).map(|it| it.name.clone());
        Ok(Self {
            packages: metadata.packages.iter().map(|it| it.name.to_string()).chain(dependencies).collect(),
            root: metadata.workspace_root.into(),
            build: apart.map_or_else(|| target.clone(), Into::into),
            shared_libraries: metadata.packages.iter().filter_map(shared).collect(),
            programs: metadata
                .packages
                .iter()
                .flat_map(|it| it.targets.iter().map(|target| NamedProgram::of(it, target)))
                .collect(),
            target,
        })
    }
}

/// Runs `cargo metadata` for the workspace's own packages. `cargo` must have no arguments yet.
pub fn metadata(cargo: &mut Command, options: &[&str]) -> Result<Metadata, Error> {
    let printed = output_of(cargo.args(["metadata", "--no-deps", "--format-version", "1"]).args(options))?;
    MetadataCommand::parse(printed)
        .map_err(|error| Error::Tool { program: "cargo metadata".into(), output: error.to_string() })
}
