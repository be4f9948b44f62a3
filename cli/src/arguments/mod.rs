//! The grammar of the command line. The comments on its items are the text of `--help`.

mod analysis;
pub mod cargo_form;
mod ci;
pub mod errors;
mod trial;
pub mod variables;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Args, ColorChoice, Parser, Subcommand, ValueEnum, ValueHint};
use ekstazi_base::expand_home;
use ekstazi_core::config::Budget;
use ekstazi_core::model::{Granularity, Track};

pub use analysis::{Analysis, AnalyzeArguments, Breaking, Code, Similarity, USUAL_COMMITS};
pub use ci::{CiArguments, StoreArguments, StoreCommand};
pub use trial::{MutateArguments, ReplayArguments, TrialArguments};

/// Reads a path. A shell leaves the `~` of `--store=~/records` as it is.
fn path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(expand_home)
}

/// Reads a length of time. The library's own error would repeat the text.
fn time(text: &str) -> Result<Duration, &'static str> {
    humantime::parse_duration(text).map_err(|_| "write a length of time, such as 10m or 30d")
}

/// Runs only the tests that a change can affect
#[derive(Debug, Parser)]
#[command(
    name = "ekstazi",
    version,
    after_help = "Examples:\n  ekstazi run -- mvn test\n  ekstazi run -- gradle test\n  ekstazi run -- dotnet test\n  ekstazi run -- cargo test"
)]
pub struct Arguments {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Work as if started in this folder
    #[arg(short = 'C', global = true, value_name = "DIR", value_parser = path())]
    pub folder: Option<PathBuf>,
    /// Keep the records here, not in .ekstazi at the project root [env: EKSTAZI_STORE]
    #[arg(long, global = true, value_name = "DIR", value_parser = path())]
    pub store: Option<PathBuf>,
    /// When to colour messages [env: EKSTAZI_COLOR]
    #[arg(long, global = true, value_name = "WHEN")]
    pub color: Option<ColorChoice>,
    /// Print only warnings, errors and data
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Print every decision, with full names and no list cut short
    #[arg(short, long, global = true)]
    pub verbose: bool,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Run the affected tests, and record what they use
    #[command(
        after_help = "Examples:\n  ekstazi run\n  ekstazi run --budget 90s --fail-fast\n  ekstazi run --verify -- mvn -pl core verify"
    )]
    Run(RunArguments),
    /// Run the affected tests, and again after each save
    #[command(after_help = "Examples:\n  ekstazi watch\n  ekstazi watch -- cargo test -p shop")]
    Watch(RunArguments),
    /// Build, then print the tests that `run` would run and why
    #[command(after_help = "Examples:\n  ekstazi select\n  ekstazi select --json -- mvn test > selection.json")]
    Select(SelectArguments),
    /// Show a test's last decision and dependencies, or the tests that depend on a thing
    #[command(after_help = "Examples:\n  ekstazi why TaxTest\n  ekstazi why src/main/java/app/Tax.java")]
    Why {
        /// A test, path, type, method, variable or property
        name: String,
    },
    /// Show what selection would have saved, and missed, over the last commits
    #[command(
        after_help = "Examples:\n  ekstazi replay --commits 20 -- mvn test\n  ekstazi replay --commits 20 --against 'ekstazi run --track class -- mvn test' -- mvn test"
    )]
    Replay(ReplayArguments),
    /// Inject small faults, and show whether selection finds them and how soon
    #[command(
        after_help = "Examples:\n  ekstazi mutate --mutants 50\n  ekstazi mutate --mutants 50 --seed 7 --only src/parser -- cargo test"
    )]
    Mutate(MutateArguments),
    /// Print the smart checksums of class files, jars, .NET assemblies and folders
    #[command(after_help = "Example:\n  ekstazi checksum --members target/classes/app/Tax.class")]
    Checksum {
        /// Print a line for each part too, such as a method
        #[arg(long)]
        members: bool,
        /// The files and folders
        #[arg(required = true, value_name = "PATH", value_parser = path())]
        paths: Vec<PathBuf>,
    },
    /// Make the project's plain test command select by itself
    #[command(after_help = "Examples:\n  ekstazi init\n  ekstazi init --remove")]
    Init {
        /// Put the project's files back as they were
        #[arg(long)]
        remove: bool,
    },
    /// Show why a suite selects badly, and in which order to integrate classes
    #[command(after_help = "Examples:\n  ekstazi analyze hubs\n  ekstazi analyze smells --json")]
    Analyze(AnalyzeArguments),
    /// Write one page with the last run's decisions, the code that it reached, and the analyses
    #[command(after_help = "Example:\n  ekstazi report --html report.html")]
    Report {
        /// The file to write
        #[arg(long, value_name = "FILE", value_parser = path())]
        html: PathBuf,
    },
    /// Share, join and bound records
    #[command(after_help = "Examples:\n  ekstazi store push\n  ekstazi store merge shards/*")]
    Store(StoreArguments),
    /// Print which type names which, in compiled code
    #[command(after_help = "Examples:\n  ekstazi graph target/classes\n  ekstazi graph bin/Debug/net10.0/Shop.dll")]
    Graph {
        /// Folders of classes and jars, or .NET assemblies
        #[arg(required = true, value_name = "PATH", value_parser = path())]
        paths: Vec<PathBuf>,
    },
    /// Show where the store is and what it holds
    #[command(after_help = "Example:\n  ekstazi status")]
    Status,
    /// Remove the store, so that the next run runs every test
    #[command(after_help = "Example:\n  ekstazi clean")]
    Clean,
    /// Check the tools, the settings and the store, and name what keeps tests from being skipped
    #[command(after_help = "Example:\n  ekstazi doctor")]
    Doctor,
    /// Manage the hooks that run inside a build
    #[command(subcommand, after_help = "Example:\n  ekstazi hooks build")]
    Hooks(HooksCommand),
    /// Print the script with which a shell completes ekstazi's commands
    #[command(after_help = "Example:\n  source <(ekstazi completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Answer a hook on standard input and output
    #[command(
        hide = true,
        after_help = "Example, in a command that `ekstazi run` started:\n  \"$EKSTAZI_BINARY\" hook"
    )]
    Hook(HookArguments),
}

#[derive(Debug, Args)]
pub struct HookArguments {
    /// Under a plain command: run nothing, and only tell the selection
    #[arg(long)]
    pub plan: bool,
    /// The name of a part to play in place of a conversation, and its arguments
    #[arg(trailing_var_arg = true, value_name = "PART")]
    pub part: Vec<OsString>,
}

#[derive(Debug, Subcommand)]
pub enum HooksCommand {
    /// Build the hooks now and not on first use, for an image or an offline machine
    #[command(after_help = "Example:\n  EKSTAZI_CACHE_DIR=/opt/ekstazi ekstazi hooks build")]
    Build,
}

#[derive(Debug, Args)]
pub struct RunArguments {
    /// Skip nothing, and record [env: EKSTAZI_ALL]
    #[arg(long, conflicts_with_all = ["verify", "budget"])]
    pub all: bool,
    /// Skip nothing, and name each failure that selection would have missed [env: EKSTAZI_VERIFY]
    #[arg(long, conflicts_with = "budget")]
    pub verify: bool,
    /// Start no test after the first failure [env: EKSTAZI_FAIL_FAST]
    #[arg(long)]
    pub fail_fast: bool,
    #[command(flatten)]
    pub build: BuildArguments,
    /// Write the decisions and outcomes to this file [env: EKSTAZI_JSON]
    #[arg(long, value_name = "FILE", value_parser = path())]
    pub json: Option<PathBuf>,
    /// Write a JUnit XML report of every test, with the reason for each skip, to this file
    #[arg(long, value_name = "FILE", value_parser = path())]
    pub junit: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct SelectArguments {
    #[command(flatten)]
    pub build: BuildArguments,
    /// Print every decision as JSON
    #[arg(long)]
    pub json: bool,
}

/// What all commands that start a build share.
#[derive(Debug, Args)]
pub struct BuildArguments {
    /// How closely code is tracked [default: method] [env: EKSTAZI_TRACK]
    #[arg(long, value_name = "LEVEL")]
    pub track: Option<Level>,
    /// What gets skipped on the JVM and .NET [default: class] [env: EKSTAZI_GRANULARITY]
    #[arg(long, value_name = "UNIT")]
    pub granularity: Option<Unit>,
    /// Run only the most urgent tests that fit this time or share, such as 90s or 5% [env: EKSTAZI_BUDGET]
    #[arg(long, value_name = "TIME")]
    pub budget: Option<Budget>,
    /// Leave the order of the tests to the runner [env: EKSTAZI_NO_ORDER]
    #[arg(long)]
    pub no_order: bool,
    /// Count debug information, such as line numbers, as code [env: EKSTAZI_NO_SMART_CHECKSUMS]
    #[arg(long)]
    pub no_smart_checksums: bool,
    /// Use the store and leave it as it is [env: EKSTAZI_READ_ONLY]
    #[arg(long)]
    pub read_only: bool,
    /// The build command [default: the project's usual test command]
    #[arg(trailing_var_arg = true, value_name = "CMD", value_hint = ValueHint::CommandWithArguments)]
    pub command: Vec<OsString>,
    #[command(flatten)]
    pub ci: CiArguments,
}

impl BuildArguments {
    /// The given options that decide what a record holds, as words for `run`.
    pub fn recording_flags(&self) -> Vec<String> {
        let track = self.track.and_then(|level| level.to_possible_value());
        let granularity = self.granularity.and_then(|unit| unit.to_possible_value());
        let valued = [("--track", track), ("--granularity", granularity)].into_iter();
        let valued = valued.filter_map(|(flag, value)| Some(format!("{flag}={}", value?.get_name())));
        valued.chain(self.no_smart_checksums.then(|| "--no-smart-checksums".to_owned())).collect()
    }
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Level {
    Method,
    Class,
    Module,
}

impl From<Level> for Track {
    fn from(level: Level) -> Self {
        match level {
            Level::Method => Self::Method,
            Level::Class => Self::Class,
            Level::Module => Self::Module,
        }
    }
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Unit {
    Class,
    Method,
}

impl From<Unit> for Granularity {
    fn from(unit: Unit) -> Self {
        match unit {
            Unit::Class => Self::Class,
            Unit::Method => Self::Method,
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_help_page_has_an_example() {
        Arguments::command().debug_assert();
        let mut commands = vec![Arguments::command()];
        while let Some(command) = commands.pop() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(help.starts_with("Example"), "{}", command.get_name());
            commands.extend(command.get_subcommands().cloned());
        }
    }
}
