//! The shared frameworks, such as the runtime itself and ASP.NET Core, on which a test host may run.

use std::env;

use semver::Version;

use super::output::Output;
use crate::error::Error;
use crate::toolchain::installation::{CORE, Installation, OLDEST};

/// The keys of `runtimeconfig.json` that change which installed version .NET chooses.
const POLICY_KEYS: [&str; 3] = ["rollForward", "applyPatches", "rollForwardOnNoCandidateFx"];

pub struct Framework {
    pub name: String,
    /// The installed versions that .NET may choose, oldest first.
    pub versions: Vec<Version>,
}

/// The frameworks that the test project names. The runtime's own comes first.
pub fn of(installation: &Installation, output: &Output) -> Result<Vec<Framework>, Error> {
    let options = &output.runtime_options;
    let named = options["frameworks"].as_array().into_iter().flatten().chain([&options["framework"]]);
    let has_own_policy = named.clone().chain([options]).any(|it| POLICY_KEYS.iter().any(|key| it.get(key).is_some()))
        || env::vars_os().any(|(name, _)| name.to_string_lossy().starts_with("DOTNET_ROLL_FORWARD"));
    let mut frameworks = Vec::new();
    for (name, wanted) in named.filter_map(|it| it["name"].as_str().zip(it["version"].as_str())) {
        let versions = installation.candidates(name, wanted, has_own_policy);
        frameworks.push(Framework { name: name.to_owned(), versions });
    }
    frameworks.sort_by_key(|framework| framework.name != CORE);
    match frameworks.first() {
        Some(first) if first.name == CORE && first.versions.first().is_some_and(|it| it.major >= OLDEST) => {
            Ok(frameworks)
        }
        Some(_) => Err(Error::Unsupported(format!("it does not run on an installed .NET {OLDEST} or later"))),
        None => {
            Err(Error::Unsupported("it is self-contained, so the hooks' self-test cannot run on its runtime".into()))
        }
    }
}
