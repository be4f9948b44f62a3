//! What keeps the recorder out of a test host, and what demands a full run although it is there.

use std::env;

use ekstazi_base::paths_in;
use ekstazi_core::model::CoverageGate;
use ekstazi_core::run::Run;

use super::setting::{OPTIONS_SECTION, sets_key_of};
use super::{Project, Request};
use crate::program::listing::is_unknown_adapter;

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
    /// Why nothing can be recorded. What this misses shows afterwards, as a host that left no log.
    pub(super) fn displaces_recorder(&self, run: &Run) -> Option<String> {
        let arguments = self.request.arguments;
        let is_microsofts = |name: &str| name.to_lowercase().starts_with("code coverage");
        let collects = arguments.values("collect").any(is_microsofts)
            || arguments.has("coverage")
            || arguments.mentions("friendlyname=\"code coverage\"");
        let is_off = |name: &&&str| env::var_os(name).is_some_and(|value| value == "0");
        let adapters = arguments.values("testadapterpath").flat_map(|folder| paths_in(folder.as_ref()));
        let mut adapters =
            adapters.filter_map(|path| Some(path.file_name()?.to_str()?.strip_suffix(".dll")?.to_owned()));
        if let Some(sign) = self.debugger().filter(|_| run.options.is_plain) {
            Some(format!("{sign} asks for a debugger"))
        } else if collects {
            Some(
                "Microsoft's code coverage is a profiler, and a process can have only one; coverlet works with ekstazi"
                    .into(),
            )
        } else if let Some(name) = DIAGNOSTICS.iter().find(is_off) {
            Some(format!("{name}=0 keeps the recorder out"))
        } else if let Some(name) = OTHER_PROFILER.iter().find(|name| env::var_os(name).is_some_and(|it| !it.is_empty()))
        {
            Some(format!("{name} names another profiler, and a process can have only one"))
        } else {
            adapters
                .find(|name| is_unknown_adapter(name))
                .map(|name| format!("its tests may come from {name}, which ekstazi does not know"))
        }
    }

    /// What shows that a debugger is to come, under which a pass proves nothing.
    fn debugger(&self) -> Option<String> {
        let is_on = |name: &&str| env::var_os(name).is_some_and(|value| !value.is_empty() && value != "0");
        let option = DEBUG_OPTIONS.into_iter().find(|name| self.request.arguments.has(name));
        option.map(|name| format!("--{name}")).or_else(|| DEBUG_VARIABLES.into_iter().find(is_on).map(Into::into))
    }

    /// Whether MSTest's settings hold a word, which is given in lower case.
    fn is_set(&self, word: &str) -> bool {
        self.listing.classes.values().any(|class| class.framework == "mstest")
            && (self.request.arguments.mentions(word) || self.output.configures(word))
    }

    /// Why a part of the tests might give another verdict than all of them.
    pub(super) fn demands_all(&self, run: &Run) -> Option<&'static str> {
        let Request { facts, arguments, counts_tests, is_release, .. } = self.request;
        let has_gate = facts.has_threshold || arguments.mentions("threshold");
        let has_unseen_options = self.output.configures(OPTIONS_SECTION)
            || arguments.mentions(OPTIONS_SECTION)
            || env::vars_os().any(|(name, _)| sets_key_of(&name.to_string_lossy(), OPTIONS_SECTION));
        if has_unseen_options {
            Some("its configuration has commandLineOptions, which are not read; give them on the command line")
        } else if has_gate && run.project.settings.coverage_gate == CoverageGate::RunAll {
            Some(
                "it has a coverage threshold, which a part of the tests may miss; `coverage-gate = \"ignore\"` in ekstazi.toml selects anyway",
            )
        } else if arguments.mentions("minimum-expected-tests") || counts_tests {
            Some("--minimum-expected-tests counts the tests that run")
        } else if self.listing.has_prerequisites || self.is_set("dependson") || self.is_set("\"chains\"") {
            Some("its tests declare dependencies on each other, and MSTest ignores one on a test that is left out")
        } else if arguments.is_filtered() && arguments.mentions("treatnotestsaserror") {
            Some("TreatNoTestsAsError must see whether the filter matches a test")
        } else if run.options.is_plain && arguments.name_tests() {
            Some("the command names its tests; `ekstazi run` selects among them")
        } else if run.options.is_plain && is_release {
            Some("the build packs or publishes a release")
        } else {
            None
        }
    }
}
