//! What surrounds every test of a project: the runtime, the libraries, the settings and what runs without being called.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use ekstazi_base::{Checksum, Hasher, own_variables, paths_in};
use ekstazi_core::inputs::{Inputs, TestEnvironment};
use ekstazi_formats::assembly::{Assembly, Reading};
use rayon::prelude::*;

use super::{Project, Request};
use crate::Error;
use crate::command_line::IMPORT_VARIABLE;
use crate::installation::{CORE, Installation, OLDEST, numbers};
use crate::program::TypeId;
use crate::program::output::Output;

/// The starts of the names of the variables that the build and the platform set for themselves, some anew each time.
const RUNNERS_VARIABLES: [&str; 8] = [
    "MSBUILD",
    "_MSBUILD",
    "DOTNET_CLI_",
    "DOTNET_NUGET_",
    "TESTINGPLATFORM_DOTNETTEST_",
    "VSTEST_DISABLE_UTF8",
    "MSBuild",
    IMPORT_VARIABLE,
];

/// The starts of the names of those that the runtime reads before any hook is in place.
const RUNTIME_VARIABLES: [&str; 10] =
    ["DOTNET_", "COMPlus_", "LANG", "LC_", "TZ", "LD_", "CLR_", "ICU_", "TESTINGPLATFORM_", "XUNIT_"];

/// Of those, the ones that only say where the SDK is and how it talks.
const SDK_VARIABLES: [&str; 8] = [
    "DOTNET_ROOT",
    "DOTNET_HOST_PATH",
    "DOTNET_NOLOGO",
    "DOTNET_SKIP_FIRST_TIME_EXPERIENCE",
    "DOTNET_GENERATE_ASPNET_CERTIFICATE",
    "DOTNET_ADD_GLOBAL_TOOLS_TO_PATH",
    "DOTNET_MSBUILD_",
    "TESTINGPLATFORM_TELEMETRY_",
];

/// The section of Microsoft.Testing.Platform's configuration that stands in for its command line.
pub(super) const OPTIONS_SECTION: &str = "commandlineoptions";

/// The sections of that configuration, any key of which a variable can set.
const SECTIONS: [&str; 4] = [OPTIONS_SECTION, "platformoptions", "mstest", "xunit"];

/// Whether a variable sets a key of a section, which is given in lower case.
pub(super) fn sets_key_of(name: &str, section: &str) -> bool {
    name.to_lowercase().strip_prefix(section).is_some_and(|rest| starts_with_any(rest, &["__", ":"]))
}

/// The frameworks that the host may run on, each with its possible versions. The runtime's own comes first.
pub fn frameworks(installation: &Installation, output: &Output) -> Result<Vec<(String, Vec<String>)>, Error> {
    let options = &output.runtime_options;
    let has_own_policy =
        ["rollForward", "applyPatches", "rollForwardOnNoCandidateFx"].iter().any(|it| options.to_string().contains(it))
            || env::vars_os().any(|(name, _)| name.to_string_lossy().starts_with("DOTNET_ROLL_FORWARD"));
    let named = options["frameworks"].as_array().into_iter().flatten().chain([&options["framework"]]);
    let mut frameworks: Vec<(String, Vec<String>)> = named
        .filter_map(|it| it["name"].as_str().zip(it["version"].as_str()))
        .map(|(name, version)| (name.to_owned(), installation.candidates(name, version, has_own_policy)))
        .collect();
    frameworks.sort_by_key(|(name, _)| name != CORE);
    match frameworks.first() {
        Some((name, versions)) if name == CORE && versions.first().is_some_and(|it| numbers(it)[0] >= OLDEST) => {
            Ok(frameworks)
        }
        Some(_) => Err(Error::Unsupported(format!("it does not run on an installed .NET {OLDEST} or later"))),
        None => Err(Error::Unsupported("it is self-contained, so the hooks cannot be proven on its runtime".into())),
    }
}

impl Project<'_> {
    pub(super) fn surroundings(&self) -> TestEnvironment {
        let Request { facts, arguments, .. } = self.request;
        let mut variables = own_variables();
        variables.retain(|name, _| !starts_with_any(name, &RUNNERS_VARIABLES));
        let packages = env::var_os("NUGET_PACKAGES").map(|folder| (folder.into(), "~/.nuget/packages".to_owned()));
        let mut exempt = vec![facts.root.join("shared"), facts.root.join("sdk"), self.hooks.folder.clone()];
        exempt.extend([facts.project.with_file_name("TestResults"), self.output.folder.join("TestResults")]);
        // A folder for results that holds the build's output as well must not hide it.
        exempt.extend(arguments.results_folders().filter(|folder| !self.output.folder.starts_with(folder)));
        let aliases =
            packages.into_iter().chain([(facts.root.components().collect(), "${dotnet}".to_owned())]).collect();
        TestEnvironment { variables, aliases, exempt, ..TestEnvironment::default() }
    }

    pub(super) fn describe(&self, inputs: &mut Inputs, surroundings: &TestEnvironment) {
        let Self { output, program, request: Request { arguments, .. }, .. } = self;
        for (name, versions) in &self.frameworks {
            inputs.add_global_text(&format!("the version of {name}"), &versions.join(" "));
        }
        inputs.add_global_text("the runtime's options", &output.runtime_options.to_string());
        let is_tracked = |path: &PathBuf| program.libraries.is_tracked(path);
        let packages = output.packages.iter().map(|package| {
            let counts_by_use = !package.assemblies.is_empty() && package.assemblies.iter().all(is_tracked);
            format!("{} {}\n", package.name, if counts_by_use { "" } else { &package.release })
        });
        inputs.add_global_text("the list of packages", &packages.collect::<String>());
        inputs.add_global_text("the test platform's arguments", &arguments.setting().join("\n"));
        inputs.add_global_text("the run settings", &arguments.settings.join("\n"));
        inputs.add_global("the time zone", Some(Checksum::of(fs::read("/etc/localtime").unwrap_or_default())));
        inputs.add_global_variables(&surroundings.variables, |name| {
            (starts_with_any(name, &RUNTIME_VARIABLES) && !starts_with_any(name, &SDK_VARIABLES))
                || SECTIONS.iter().any(|section| sets_key_of(name, section))
        });

        let name_of = |path: &Path| path.strip_prefix(&output.folder).unwrap_or(path).display().to_string();
        let is_settings = |path: &PathBuf| {
            [".runner.json", "testconfig.json", ".addins"].iter().any(|end| name_of(path).ends_with(end))
        };
        let (tracked, mut files): (Vec<_>, Vec<_>) = output.libraries.iter().cloned().partition(is_tracked);
        files.extend(paths_in(&output.folder).filter(is_settings));
        // Any test may have asked in vain for one that is new.
        inputs
            .add_global_text("the set of libraries", &Vec::from_iter(tracked.iter().map(|it| name_of(it))).join("\n"));
        let checksums: Vec<Option<Checksum>> = files.par_iter().map(|path| inputs.files().content(path).ok()).collect();
        let mut below = Some(Hasher::new("libraries"));
        for (path, checksum) in files.iter().zip(checksums) {
            if path.parent() == Some(&output.folder) {
                inputs.add_global(format!("library {}", name_of(path)), checksum);
            } else {
                below = below.zip(checksum).map(|(mut hasher, checksum)| {
                    hasher.part(name_of(path)).checksum(checksum);
                    hasher
                });
            }
        }
        inputs.add_global("a native or translated library", below.map(|hasher| hasher.finish()));
        for path in &output.satellites {
            let assembly = fs::read(path).ok().and_then(|bytes| Assembly::read(&bytes, Reading::default()).ok());
            inputs.add_global(format!("resources {}", name_of(path)), assembly.map(|assembly| assembly.whole));
        }

        for module in &program.modules {
            let name = &module.assembly.name;
            inputs.add_global(format!("the attributes of {name}"), Some(module.assembly.manifest));
            inputs.add_global(
                format!("the module initialisers of {name}"),
                program.types.get(module.types.start).map(|it| it.whole),
            );
        }
        // A collection's definition inherits fixtures, and a fixture must have exactly one constructor.
        let definitions = self.listing.around.iter().flat_map(|&id| program.lineage(id));
        let named = |id: TypeId| program.types[id].shape_types.iter().flat_map(|name| program.named(name)).copied();
        let set_up: BTreeSet<TypeId> = definitions.flat_map(|id| named(id).chain([id])).collect();
        for type_ in set_up.into_iter().map(|id| &program.types[id]) {
            inputs.add_global(format!("the set-up in {}", type_.name), Some(type_.members));
        }
    }
}

fn starts_with_any(name: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| name.starts_with(start))
}
