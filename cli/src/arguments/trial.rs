//! The options of the commands that try selection on a project's history, or on injected faults.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::RangedU64ValueParser;

use super::{BuildArguments, path, time};

#[derive(Debug, Args)]
pub struct ReplayArguments {
    /// How many commits to walk. The first only makes the records
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(2..=100_000))]
    pub commits: usize,
    /// The last commit
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    pub to: String,
    /// Time this shell command too, in a clone of its own. It can be repeated
    #[arg(long, value_name = "OTHER CMD")]
    pub against: Vec<String>,
    /// Write the figures to this file
    #[arg(long, value_name = "FILE", default_value = "ekstazi-replay.json", value_parser = path())]
    pub json: PathBuf,
    /// Write the plot, an SVG picture, to this file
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
    /// The same seed draws the same faults from the same commit
    #[arg(long, value_name = "S", default_value_t = 1)]
    pub seed: u64,
    /// Put faults only into these paths. It can be repeated [default: all sources but tests, examples and benchmarks]
    #[arg(long, value_name = "PATTERN")]
    pub only: Vec<String>,
    /// Write the figures to this file
    #[arg(long, value_name = "FILE", default_value = "ekstazi-mutate.json", value_parser = path())]
    pub json: PathBuf,
    #[command(flatten)]
    pub trial: TrialArguments,
}

/// What `replay` and `mutate` share.
#[derive(Debug, Args)]
pub struct TrialArguments {
    /// Run this shell command, untimed, whenever a clone's files have changed
    #[arg(long, value_name = "CMD")]
    pub prepare: Option<String>,
    /// End a command that takes longer than this, such as 10m
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub timeout: Option<Duration>,
    /// Keep the clones and the output of each command
    #[arg(long)]
    pub keep: bool,
    /// Start no test of the selection after its first failure [env: EKSTAZI_FAIL_FAST]
    #[arg(long)]
    pub fail_fast: bool,
    #[command(flatten)]
    pub build: BuildArguments,
}

impl TrialArguments {
    /// The options that were given, as words for `run`.
    pub fn flags(&self) -> Vec<String> {
        let switches = [(self.fail_fast, "--fail-fast"), (self.build.no_order, "--no-order")];
        let switches = switches.into_iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| flag.to_owned());
        let budget = self.build.budget.map(|budget| format!("--budget={budget}"));
        self.build.recording_flags().into_iter().chain(switches).chain(budget).collect()
    }
}
