//! What the inputs know of why tests cannot be skipped.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use ekstazi_base::{Checksum, changed_since, normalised};

use super::Inputs;
use super::disk::metadata;
use crate::model::{Cause, Key, Kind};

/// Variables that shells and CI services give another value in each session or job. This list only words advice.
const JOB_VARIABLES: [&str; 22] = [
    "_",
    "SHLVL",
    "OLDPWD",
    "HOSTNAME",
    "BUILD_ID",
    "BUILD_NUMBER",
    "BUILD_TAG",
    "BUILD_URL",
    "BUILD_DISPLAY_NAME",
    "BUILD_BUILDID",
    "BUILD_BUILDNUMBER",
    "BUILD_SOURCEVERSION",
    "EXECUTOR_NUMBER",
    "GIT_COMMIT",
    "GITHUB_SHA",
    "GITHUB_ENV",
    "GITHUB_OUTPUT",
    "GITHUB_PATH",
    "GITHUB_STATE",
    "GITHUB_STEP_SUMMARY",
    "RUNNER_NAME",
    "RUNNER_TRACKING_ID",
];
const JOB_PREFIXES: [&str; 8] = [
    "GITHUB_RUN_",
    "CI_JOB_",
    "CI_PIPELINE_",
    "CI_COMMIT_",
    "CIRCLE_BUILD_",
    "CIRCLE_WORKFLOW_",
    "BUILDKITE_BUILD_",
    "BUILDKITE_JOB_",
];

/// The reasons for not recording that the inputs have handed out, each with its cause. Adapters pass a reason on as it
/// is, so it identifies its cause.
#[derive(Default)]
pub(super) struct Causes(Mutex<BTreeMap<String, Cause>>);

impl Inputs {
    /// The reason for not recording the users of this input, which changed while the tests ran.
    pub fn changed_during_run(&self, key: Key) -> String {
        self.reason_for(format!("{} changed during the run", key.name), Cause::ChangedDuringRun { key })
    }

    /// The reason for not recording the users of this key, which has no checksum.
    pub(crate) fn unreadable(&self, key: &Key) -> String {
        self.reason_for(format!("{key} cannot be read"), Cause::Unreadable { key: key.clone() })
    }

    /// The cause for which this reason was given.
    pub(crate) fn cause_of(&self, why: &str) -> Cause {
        let known = self.causes.0.lock().unwrap_or_else(PoisonError::into_inner).get(why).cloned();
        known.unwrap_or_else(|| Cause::Unrecorded { why: why.to_owned() })
    }

    /// Why a record with this key will seldom or never skip its unit, if that is so.
    pub(crate) fn cause_in(&self, key: &Key) -> Option<Cause> {
        let checksum = || self.checksum(key, &|_: &Key| None);
        match key.kind {
            Kind::Outside if checksum().is_none() => Some(Cause::Outside { key: key.clone() }),
            Kind::Variables if key.name.is_empty() => {
                let job_variables = self.variables.names().filter(|name| is_job_variable(name));
                Some(Cause::WholeEnvironment { job_variables: job_variables.map(String::from).collect() })
            }
            Kind::Variable if is_job_variable(&key.name) && checksum() != Some(Checksum::ABSENT) => {
                Some(Cause::JobVariable { key: key.clone() })
            }
            _ => None,
        }
    }

    /// The absolute path, if the key names one.
    pub(crate) fn path_of(&self, key: &Key) -> Option<PathBuf> {
        key.kind.is_path().then(|| normalised(&self.disk.names.path(&key.name)))
    }

    /// Whether the key names a path that has been written since the input snapshot was taken.
    pub(crate) fn was_written(&self, key: &Key) -> bool {
        let is_new =
            |path: PathBuf| metadata(&path).ok().flatten().is_some_and(|now| changed_since(&path, &now, self.started));
        self.path_of(key).is_some_and(is_new)
    }

    fn reason_for(&self, why: String, cause: Cause) -> String {
        self.causes.0.lock().unwrap_or_else(PoisonError::into_inner).insert(why.clone(), cause);
        why
    }
}

fn is_job_variable(name: &str) -> bool {
    JOB_VARIABLES.contains(&name) || JOB_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
