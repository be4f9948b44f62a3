//! The options of `replay`, `mutate` and `audit`, which measure selection on past commits, on injected faults and against
//! tests that run alone.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::RangedU64ValueParser;

use super::{BuildArguments, path, time};

#[derive(Debug, Args)]
pub struct ReplayArguments {
    /// How many commits to replay. The oldest is only recorded, not measured
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(2..=100_000))]
    pub commits: usize,
    /// The newest commit to replay
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    pub to: String,
    /// Also time this shell command for comparison, in its own clone. Can be repeated
    #[arg(long, value_name = "OTHER CMD")]
    pub against: Vec<String>,
    /// Write the results to this file as JSON
    #[arg(long, value_name = "FILE", default_value = "ekstazi-replay.json", value_parser = path())]
    pub json: PathBuf,
    /// Write a chart of the results to this file as SVG
    #[arg(long, value_name = "FILE", default_value = "ekstazi-replay.svg", value_parser = path())]
    pub plot: PathBuf,
    #[command(flatten)]
    pub trial: TrialArguments,
}

#[derive(Debug, Args)]
pub struct MutateArguments {
    /// How many faults to try, one at a time
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=100_000))]
    pub mutants: usize,
    /// The random seed. The same seed and commit give the same faults
    #[arg(long, value_name = "S", default_value_t = 1)]
    pub seed: u64,
    /// Inject faults only into these paths. Can be repeated [default: all sources except tests, examples and
    /// benchmarks]
    #[arg(long, value_name = "PATTERN")]
    pub only: Vec<String>,
    /// Write the results to this file as JSON
    #[arg(long, value_name = "FILE", default_value = "ekstazi-mutate.json", value_parser = path())]
    pub json: PathBuf,
    #[command(flatten)]
    pub trial: TrialArguments,
}

#[derive(Debug, Args)]
pub struct AuditArguments {
    /// How many tests to run alone, at most. Each needs a run of the build command
    #[arg(long, value_name = "N", default_value_t = 40, value_parser = RangedU64ValueParser::<usize>::new().range(1..=100_000))]
    pub sample: usize,
    /// The random seed. The same seed and tests give the same sample
    #[arg(long, value_name = "S", default_value_t = 1)]
    pub seed: u64,
    /// Draw the sample only from the tests with these names. Can be repeated
    #[arg(long, value_name = "PATTERN")]
    pub only: Vec<String>,
    /// Write the findings to this file as JSON
    #[arg(long, value_name = "FILE", value_parser = path())]
    pub json: Option<PathBuf>,
    #[command(flatten)]
    pub build: BuildArguments,
}

/// The options that `replay` and `mutate` share.
#[derive(Debug, Args)]
pub struct TrialArguments {
    /// Run this shell command before the tests whenever a clone's files have changed. It is not timed
    #[arg(long, value_name = "CMD")]
    pub prepare: Option<String>,
    /// Stop a command that takes longer than this, such as 10m
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub timeout: Option<Duration>,
    /// Keep the temporary clones and the output of each command
    #[arg(long)]
    pub keep: bool,
    /// In runs with selection, start no more tests after the first failure [env: EKSTAZI_FAIL_FAST]
    #[arg(long)]
    pub fail_fast: bool,
    #[command(flatten)]
    pub build: BuildArguments,
}

impl TrialArguments {
    /// The given options, as arguments for `ekstazi run`.
    pub fn flags(&self) -> Vec<String> {
        let switches = [(self.fail_fast, "--fail-fast"), (self.build.no_order, "--no-order")];
        let switches = switches.into_iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| flag.to_owned());
        let budget = self.build.budget.map(|budget| format!("--budget={budget}"));
        self.build.recording_flags().into_iter().chain(switches).chain(budget).collect()
    }
}
