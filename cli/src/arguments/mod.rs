//! What the user can pass: commands, flags and the `EKSTAZI_*` variables. Doc comments on the clap items are the text
//! of `--help`.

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
pub use trial::{AuditArguments, MutateArguments, ReplayArguments, TrialArguments};

/// Parses a path and expands `~`, which a shell does not do in `--store=~/records`.
fn path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(expand_home)
}

/// Parses a duration. The library's own error would repeat the text, which may be a secret.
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
    pub command: Option<Command>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Work as if started in this folder
    #[arg(short = 'C', global = true, value_name = "DIR", value_parser = path())]
    pub folder: Option<PathBuf>,
    /// The folder of the store, which keeps what each test used [default: .ekstazi in the project root] [env:
    /// EKSTAZI_STORE]
    #[arg(long, global = true, value_name = "DIR", value_parser = path())]
    pub store: Option<PathBuf>,
    /// When to colour messages [env: EKSTAZI_COLOR]
    #[arg(long, global = true, value_name = "WHEN")]
    pub color: Option<ColorChoice>,
    /// Print only warnings, errors and data
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Print every decision, with full names and complete lists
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
    /// Run the affected tests, and run them again whenever a file changes
    #[command(after_help = "Examples:\n  ekstazi watch\n  ekstazi watch -- cargo test -p shop")]
    Watch(RunArguments),
    /// Build, then print the tests that `run` would run and why
    #[command(after_help = "Examples:\n  ekstazi select\n  ekstazi select --json -- mvn test > selection.json")]
    Select(SelectArguments),
    /// Show why a test ran or was skipped, or which tests depend on a file, type or variable
    #[command(after_help = "Examples:\n  ekstazi why TaxTest\n  ekstazi why src/main/java/app/Tax.java")]
    Why {
        /// A test, path, type, method, variable or property
        name: String,
    },
    /// Measure the time that selection would have saved, and the failures it would have missed, on past commits
    #[command(
        after_help = "Examples:\n  ekstazi replay --commits 20 -- mvn test\n  ekstazi replay --commits 20 --against 'ekstazi run --track class -- mvn test' -- mvn test"
    )]
    Replay(ReplayArguments),
    /// Inject small faults, and measure whether and how soon the selected tests find them
    #[command(
        after_help = "Examples:\n  ekstazi mutate --mutants 50\n  ekstazi mutate --mutants 50 --seed 7 --only src/parser -- cargo test"
    )]
    Mutate(MutateArguments),
    /// Run tests alone, and check that their usual records hold all that they use then
    #[command(after_help = "Examples:\n  ekstazi audit\n  ekstazi audit --only '*RepositoryTest' -- mvn verify")]
    Audit(AuditArguments),
    /// Print checksums that ignore debug information, for class files, jars, .NET assemblies and folders
    #[command(after_help = "Example:\n  ekstazi checksum --members target/classes/app/Tax.class")]
    Checksum {
        /// Also print a line for each member, such as a method
        #[arg(long)]
        members: bool,
        /// The files and folders
        #[arg(required = true, value_name = "PATH", value_parser = path())]
        paths: Vec<PathBuf>,
    },
    /// Set up the project so that its usual test command, such as `mvn test`, skips unaffected tests
    #[command(after_help = "Examples:\n  ekstazi init\n  ekstazi init --remove")]
    Init {
        /// Undo the changes that `init` made to the project's files
        #[arg(long)]
        remove: bool,
    },
    /// Find out why changes affect many tests, or in which order to integrate classes
    #[command(after_help = "Examples:\n  ekstazi analyze hubs\n  ekstazi analyze smells --json")]
    Analyze(AnalyzeArguments),
    /// Write an HTML report of the last run, the code that it executed, and the analyses
    #[command(after_help = "Example:\n  ekstazi report --html report.html")]
    Report {
        /// The file to write
        #[arg(long, value_name = "FILE", value_parser = path())]
        html: PathBuf,
        /// Show the uncovered lines that changed since this branch or commit [default: the uncommitted ones, or the last commit's]
        #[arg(long, value_name = "REV")]
        since: Option<String>,
        /// A coverage report in JaCoCo's or Cobertura's XML, or in LCOV [default: those in the project]
        #[arg(long, value_name = "FILE", value_parser = path())]
        coverage: Vec<PathBuf>,
    },
    /// Share, merge and prune the records of test runs
    #[command(after_help = "Examples:\n  ekstazi store push\n  ekstazi store merge shards/*")]
    Store(StoreArguments),
    /// Print the dependencies between types in compiled code
    #[command(after_help = "Examples:\n  ekstazi graph target/classes\n  ekstazi graph bin/Debug/net10.0/Shop.dll")]
    Graph {
        /// Folders of classes and jars, or .NET assemblies
        #[arg(required = true, value_name = "PATH", value_parser = path())]
        paths: Vec<PathBuf>,
    },
    /// Show where the records are kept, and a summary of the last run
    #[command(after_help = "Example:\n  ekstazi status")]
    Status,
    /// Delete all records, so that the next run runs every test
    #[command(after_help = "Example:\n  ekstazi clean")]
    Clean,
    /// Check the tools, the settings and the store, and name what keeps tests from being skipped
    #[command(after_help = "Example:\n  ekstazi doctor")]
    Doctor,
    /// Manage the hooks, the parts of ekstazi that run inside a build
    #[command(subcommand, after_help = "Example:\n  ekstazi hooks build")]
    Hooks(HooksCommand),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(ekstazi completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Tell a hook which tests to run, over standard input and output
    #[command(
        hide = true,
        after_help = "Example, in a command that `ekstazi run` started:\n  \"$EKSTAZI_BINARY\" hook"
    )]
    Hook(HookArguments),
}

#[derive(Debug, Args)]
pub struct HookArguments {
    /// Only report the selection, and run no test (outside `ekstazi run`)
    #[arg(long = "plan")]
    pub dry_run: bool,
    /// Act as this shim, with these arguments, instead of serving the hook protocol
    #[arg(trailing_var_arg = true, value_name = "SHIM")]
    pub shim: Vec<OsString>,
}

#[derive(Debug, Subcommand)]
pub enum HooksCommand {
    /// Build the hooks now instead of on first use, for a container image or an offline machine
    #[command(after_help = "Example:\n  EKSTAZI_CACHE_DIR=/opt/ekstazi ekstazi hooks build")]
    Build,
}

#[derive(Debug, Args)]
pub struct RunArguments {
    /// Run every test, and record what each uses [env: EKSTAZI_ALL]
    #[arg(long, conflicts_with_all = ["verify", "budget"])]
    pub all: bool,
    /// Run every test, and report each failure that selection would have missed [env: EKSTAZI_VERIFY]
    #[arg(long, conflicts_with = "budget")]
    pub verify: bool,
    /// Start no more tests after the first failure [env: EKSTAZI_FAIL_FAST]
    #[arg(long)]
    pub fail_fast: bool,
    #[command(flatten)]
    pub build: BuildArguments,
    /// Write each test's decision and outcome to this file as JSON [env: EKSTAZI_JSON]
    #[arg(long, value_name = "FILE", value_parser = path())]
    pub json: Option<PathBuf>,
    /// Write a JUnit XML report of every case, with the reason for each skip, to this file [env: EKSTAZI_JUNIT]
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

/// The options of every command that starts a build.
#[derive(Debug, Args)]
pub struct BuildArguments {
    /// Record the code that a test uses by method, class or module [default: method] [env: EKSTAZI_TRACK]
    #[arg(long, value_name = "LEVEL")]
    pub track: Option<Level>,
    /// Skip whole test classes or single test methods, on the JVM and .NET [default: class] [env: EKSTAZI_GRANULARITY]
    #[arg(long, value_name = "UNIT")]
    pub granularity: Option<Unit>,
    /// Run only the highest-priority tests that fit in a time (90s) or a share of the suite's time (5%), and defer the
    /// rest [env: EKSTAZI_BUDGET]
    #[arg(long, value_name = "TIME")]
    pub budget: Option<Budget>,
    /// Keep the test runner's own order, instead of running likely failures first [env: EKSTAZI_NO_ORDER]
    #[arg(long)]
    pub no_order: bool,
    /// Treat a change of debug information, such as line numbers, as a code change [env: EKSTAZI_NO_SMART_CHECKSUMS]
    #[arg(long)]
    pub no_smart_checksums: bool,
    /// Select by the existing records, but do not change them [env: EKSTAZI_READ_ONLY]
    #[arg(long)]
    pub read_only: bool,
    /// The build command [default: the project's usual test command]
    #[arg(trailing_var_arg = true, value_name = "CMD", value_hint = ValueHint::CommandWithArguments)]
    pub command: Vec<OsString>,
    #[command(flatten)]
    pub ci: CiArguments,
}

impl BuildArguments {
    /// The given options that affect what is recorded, as arguments for `ekstazi run`.
    pub fn recording_flags(&self) -> Vec<String> {
        let track = self.track.and_then(|level| level.to_possible_value());
        let granularity = self.granularity.and_then(|unit| unit.to_possible_value());
        let valued = [("--track", track), ("--granularity", granularity)].into_iter();
        let mut flags: Vec<String> =
            valued.filter_map(|(flag, value)| Some(format!("{flag}={}", value?.get_name()))).collect();
        if self.no_smart_checksums {
            flags.push("--no-smart-checksums".to_owned());
        }
        flags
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
