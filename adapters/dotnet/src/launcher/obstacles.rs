//! What keeps the recorder out of a test host, and what demands a full run although it is there.

use std::{env, fs};

use ekstazi_core::{CoverageGate, Run};

use super::Project;
use crate::command_line::COUNTS_VARIABLE;
use crate::program::listing::is_unknown_adapter;

const DIAGNOSTICS: [&str; 4] = [
    "DOTNET_EnableDiagnostics",
    "COMPlus_EnableDiagnostics",
    "DOTNET_EnableDiagnostics_Profiler",
    "COMPlus_EnableDiagnostics_Profiler",
];

const OTHER_PROFILER: [&str; 4] =
    ["CORECLR_PROFILER", "CORECLR_PROFILER_PATH_64", "DOTNET_PROFILER", "DOTNET_PROFILER_PATH_64"];

impl Project<'_> {
    /// Why nothing can be recorded. What this misses shows afterwards, as a host that left no log.
    pub(super) fn displaces_recorder(&self) -> Option<String> {
        let is_microsofts = |name: &str| name.to_lowercase().starts_with("code coverage");
        let collects = self.arguments.values("collect").any(is_microsofts)
            || self.arguments.has("coverage")
            || self.arguments.mentions("friendlyname=\"code coverage\"");
        let is_off = |name: &&&str| env::var_os(name).is_some_and(|value| value == "0");
        let adapters = self
            .arguments
            .values("testadapterpath")
            .flat_map(|folder| fs::read_dir(folder).into_iter().flatten().flatten());
        let mut adapters =
            adapters.filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".dll")?.to_owned()));
        if collects {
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

    /// Why a part of the tests might give another verdict than all of them.
    pub(super) fn demands_all(&self, run: &Run) -> Option<&'static str> {
        let has_gate = self.facts.has_threshold || self.arguments.mentions("threshold");
        if has_gate && run.project.settings.coverage_gate == CoverageGate::RunAll {
            Some(
                "it has a coverage threshold, which a part of the tests may miss; `coverage-gate = \"ignore\"` in ekstazi.toml selects anyway",
            )
        } else if self.arguments.mentions("minimum-expected-tests") || env::var_os(COUNTS_VARIABLE).is_some() {
            Some("--minimum-expected-tests counts the tests that run")
        } else if self.arguments.is_filtered() && self.arguments.mentions("treatnotestsaserror") {
            Some("TreatNoTestsAsError must see whether the filter matches a test")
        } else {
            None
        }
    }
}
