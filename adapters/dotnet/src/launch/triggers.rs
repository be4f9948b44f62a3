//! Finds the full-run triggers of a test project. The core's table decides what each means for skipping and recording.

use std::env;

use ekstazi_base::paths_in;
use ekstazi_core::model::Trigger;

use super::global_inputs::{OPTIONS_SECTION, sets_key_of};
use super::project::{Invocation, Project};
use crate::program::listing::is_unknown_adapter;
use crate::record::self_test;

/// Any of these set to 0 keeps the runtime from loading a profiler.
const DIAGNOSTICS: [&str; 4] = [
    "DOTNET_EnableDiagnostics",
    "COMPlus_EnableDiagnostics",
    "DOTNET_EnableDiagnostics_Profiler",
    "COMPlus_EnableDiagnostics_Profiler",
];

const OTHER_PROFILER: [&str; 4] =
    ["CORECLR_PROFILER", "CORECLR_PROFILER_PATH_64", "DOTNET_PROFILER", "DOTNET_PROFILER_PATH_64"];

const DEBUG_OPTIONS: [&str; 2] = ["debug", "wait-for-debugger"];

const DEBUG_VARIABLES: [&str; 6] = [
    "VSTEST_HOST_DEBUG",
    "VSTEST_HOST_DEBUG_ATTACHVS",
    "VSTEST_RUNNER_DEBUG",
    "VSTEST_RUNNER_DEBUG_ATTACHVS",
    "TESTINGPLATFORM_LAUNCH_ATTACH_DEBUGGER",
    "TESTINGPLATFORM_WAIT_ATTACH_DEBUGGER",
];

impl Project<'_> {
    /// The gravest comes first, since the user sees only the first trigger that forbids skipping.
    pub(super) fn triggers(&self) -> Vec<Trigger> {
        let Invocation { arguments, release, .. } = self.invocation;
        let mut triggers = Vec::new();
        if let Some(sign) = self.debugger() {
            triggers.push(Trigger::Debugger { sign });
        } else if let Some(why) = self.why_untraceable() {
            triggers.push(Trigger::Untraceable { why });
        }
        if let Some(why) = self.why_all_tests_are_needed() {
            triggers.push(Trigger::NeedsAllTests { why: why.to_owned() });
        }
        if arguments.names_tests() {
            triggers.push(Trigger::NamedTests);
        }
        if let Some(sign) = release {
            triggers.push(Trigger::Release { sign: sign.to_owned() });
        }
        triggers
    }

    /// The option or variable that asks for a debugger.
    fn debugger(&self) -> Option<String> {
        let is_on = |name: &&str| env::var_os(name).is_some_and(|value| !value.is_empty() && value != "0");
        let option = DEBUG_OPTIONS.into_iter().find(|name| self.invocation.arguments.has(name));
        option.map(|name| format!("--{name}")).or_else(|| DEBUG_VARIABLES.into_iter().find(is_on).map(Into::into))
    }

    /// Why the recorder cannot follow the tests. A cause that this misses shows afterwards, as a host that left no log.
    fn why_untraceable(&self) -> Option<String> {
        let is_zero = |name: &&str| env::var_os(name).is_some_and(|value| value == "0");
        let is_set = |name: &&str| env::var_os(name).is_some_and(|value| !value.is_empty());
        if self.collects_microsofts_coverage() {
            Some(
                "Microsoft's code coverage is a profiler, and a process can have only one; use coverlet instead".into(),
            )
        } else if let Some(name) = DIAGNOSTICS.into_iter().find(is_zero) {
            Some(format!("{name}=0 keeps .NET from loading the recorder; unset it to select"))
        } else if let Some(name) = OTHER_PROFILER.into_iter().find(is_set) {
            Some(format!("{name} names another profiler, and a process can have only one; unset it to select"))
        } else if let Some(name) = self.unknown_adapter() {
            Some(format!("its tests may come from {name}, a test adapter that ekstazi does not support"))
        } else if let Some(why) = self.all_settings().find_map(|settings| settings.unreadable()) {
            // The file may contain a filter, under which a pass must not be recorded as that of a whole unit.
            Some(why.to_owned())
        } else {
            // This comes last because it may start a process.
            let check = |version| self_test::check(&self.hooks, &self.installation, version, false).err();
            self.frameworks[0].versions.iter().find_map(check).map(|error| error.to_string())
        }
    }

    fn collects_microsofts_coverage(&self) -> bool {
        let arguments = self.invocation.arguments;
        arguments.values("collect").any(|name| name.to_lowercase().starts_with("code coverage"))
            || arguments.has("coverage")
            || arguments.settings.has_collector("code coverage")
    }

    fn unknown_adapter(&self) -> Option<String> {
        let files = self.invocation.arguments.values("testadapterpath").flat_map(|folder| paths_in(folder.as_ref()));
        let mut names = files.filter_map(|path| Some(path.file_name()?.to_str()?.strip_suffix(".dll")?.to_owned()));
        names.find(|name| is_unknown_adapter(name))
    }

    /// Why running a part of the tests might give another result than running them all.
    fn why_all_tests_are_needed(&self) -> Option<&'static str> {
        let Invocation { arguments, counts_tests, .. } = self.invocation;
        let configures_options = self.all_settings().any(|settings| settings.has_name_with(OPTIONS_SECTION))
            || env::vars_os().any(|(name, _)| sets_key_of(&name.to_string_lossy(), OPTIONS_SECTION));
        let configures_dependencies = self.listing.classes.values().any(|class| class.framework == "mstest")
            && self.all_settings().any(|settings| settings.has_name_with("dependson") || settings.has("chains"));
        if configures_options {
            Some("its configuration has commandLineOptions, which ekstazi does not read; give them on the command line")
        } else if counts_tests || arguments.settings.has_name_with("minimum-expected-tests") {
            Some("--minimum-expected-tests counts the tests that run, so skipping could fail the build")
        } else if self.listing.has_prerequisites || configures_dependencies {
            Some("its tests declare dependencies on each other, and MSTest ignores a dependency on a skipped test")
        } else if arguments.is_filtered() && arguments.settings.has_name_with("treatnotestsaserror") {
            Some("TreatNoTestsAsError fails the build if the filter matches no test, which only a full run shows")
        } else {
            None
        }
    }
}
