//! The test environment and the global inputs of a project: the runtime, the libraries, the settings and the global
//! fixtures.
//!
//! The names given to `add_global` are stored in records. Rewording one reruns every test of every user.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use ekstazi_base::{Checksum, Hasher, own_variables, paths_in};
use ekstazi_core::inputs::{Inputs, TestEnvironment};
use rayon::prelude::*;

use super::command::IMPORT_VARIABLE;
use super::project::{Invocation, Project};
use crate::os;
use crate::program::TypeId;
use crate::program::frameworks::Framework;
use crate::program::output::Package;

/// The prefixes of the variables that the build and the test platform set for themselves. Some differ in every run.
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

/// The prefixes of the variables that the runtime reads before any hook is in place.
const RUNTIME_VARIABLES: [&str; 10] =
    ["DOTNET_", "COMPlus_", "LANG", "LC_", "TZ", "LD_", "CLR_", "ICU_", "TESTINGPLATFORM_", "XUNIT_"];

/// The exceptions to that list, which only say where the SDK is and what it prints or reports.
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

/// The section of Microsoft.Testing.Platform's configuration that can supply command-line options.
pub(super) const OPTIONS_SECTION: &str = "commandlineoptions";

/// The sections of that configuration whose keys can be set by variables.
const SECTIONS: [&str; 4] = [OPTIONS_SECTION, "platformoptions", "mstest", "xunit"];

/// Whether a variable sets a key of a section, which is given in lower case.
pub(super) fn sets_key_of(name: &str, section: &str) -> bool {
    name.to_lowercase().strip_prefix(section).is_some_and(|rest| starts_with_any(rest, &["__", ":"]))
}

impl Project<'_> {
    pub(super) fn test_environment(&self) -> TestEnvironment {
        let Invocation { request, arguments, .. } = self.invocation;
        let mut variables = own_variables();
        variables.retain(|name, _| !starts_with_any(name, &RUNNERS_VARIABLES));
        let packages = env::var_os("NUGET_PACKAGES").map(|folder| (folder.into(), "~/.nuget/packages".to_owned()));
        let mut exempt = vec![request.root.join("shared"), request.root.join("sdk"), self.hooks.folder.clone()];
        exempt.extend([request.project.with_file_name("TestResults"), self.output.folder.join("TestResults")]);
        // A results folder is not exempt if it contains the build's output.
        exempt.extend(arguments.results_folders().filter(|folder| !self.output.folder.starts_with(folder)));
        let aliases =
            packages.into_iter().chain([(request.root.components().collect(), "${dotnet}".to_owned())]).collect();
        TestEnvironment { variables, aliases, exempt, ..TestEnvironment::default() }
    }

    pub(super) fn add_global_inputs(&self, inputs: &mut Inputs, environment: &TestEnvironment) {
        let Self { output, program, invocation: Invocation { arguments, .. }, .. } = self;
        for Framework { name, versions } in &self.frameworks {
            let versions: Vec<String> = versions.iter().map(ToString::to_string).collect();
            inputs.add_global_text(&format!("the version of {name}"), &versions.join(" "));
        }
        inputs.add_global_text("the runtime's options", &output.runtime_options.to_string());
        let is_tracked = |path: &PathBuf| program.libraries.is_tracked(path);
        let counts_by_use = |it: &&Package| !it.assemblies.is_empty() && it.assemblies.iter().all(is_tracked);
        let packages = output.packages.iter().filter(|package| !counts_by_use(package));
        let packages = packages.map(|package| format!("{} {}\n", package.name, package.release));
        inputs.add_global_text("the list of packages", &packages.collect::<String>());
        inputs.add_global_text("the test platform's arguments", &arguments.global_inputs().join("\n"));
        inputs.add_global_text("the run settings", &arguments.settings.content_of_files());
        inputs.add_global("the time zone", Some(Checksum::of(os::regional_settings())));
        inputs.add_global_variables(&environment.variables, |name| {
            (starts_with_any(name, &RUNTIME_VARIABLES) && !starts_with_any(name, &SDK_VARIABLES))
                || SECTIONS.iter().any(|section| sets_key_of(name, section))
        });

        let name_of = |path: &Path| path.strip_prefix(&output.folder).unwrap_or(path).display().to_string();
        let is_settings = |path: &PathBuf| {
            [".runner.json", "testconfig.json", ".addins"].iter().any(|end| name_of(path).ends_with(end))
        };
        let mut files: Vec<PathBuf> = output.libraries.iter().filter(|path| !is_tracked(path)).cloned().collect();
        files.extend(paths_in(&output.folder).filter(is_settings));
        let missing = Vec::from_iter(program.libraries.missing(&program.modules));
        inputs.add_global("the set of missing libraries", Some(Checksum::of(missing.join("\n"))));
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

        for module in &program.modules {
            let name = &module.assembly.name;
            inputs.add_global(format!("the attributes of {name}"), Some(module.assembly.manifest));
            inputs.add_global(
                format!("the module initialisers of {name}"),
                program.types.get(module.types.start).map(|it| it.whole),
            );
        }
        // A collection's definition inherits fixtures, and a fixture must have exactly one constructor.
        let definitions = self.listing.global_fixtures.iter().flat_map(|&id| program.with_ancestors(id));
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
