//! The options of `ekstazi analyze`.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};

use super::path;

/// How many commits are read by default to see how often a file changes.
pub const USUAL_COMMITS: usize = 500;

#[derive(Debug, Args)]
pub struct AnalyzeArguments {
    /// Print everything as JSON
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Analysis,
}

#[derive(Debug, Subcommand)]
pub enum Analysis {
    /// Rank types and files by the time of the tests that use them, multiplied by how often they change
    #[command(after_help = "Example:\n  ekstazi analyze hubs --commits 100")]
    Hubs {
        /// How many commits to read
        #[arg(long, value_name = "N", default_value_t = USUAL_COMMITS)]
        commits: usize,
    },
    /// Show the classes that each test uses directly, and the tests that depend on other tests
    #[command(after_help = "Example:\n  ekstazi analyze coupling")]
    Coupling(Code),
    /// Find test smells that couple tests, each with its location and a fix
    #[command(after_help = "Example:\n  ekstazi analyze smells")]
    Smells(Code),
    /// Compute an integration order for the classes, with the stubs that it needs
    #[command(
        after_help = "Examples:\n  ekstazi analyze order\n  ekstazi analyze order --graph edges.csv --method ans --json"
    )]
    Order {
        /// Read the dependency graph from this CSV file, with the columns from,to,attributes,methods
        #[arg(long, value_name = "FILE.csv", conflicts_with = "paths", value_parser = path())]
        graph: Option<PathBuf>,
        /// How to choose the dependencies to stub, so that no cycle remains
        #[arg(long, value_name = "METHOD", default_value = "best", ignore_case = true)]
        method: Breaking,
        /// Which similar classes to treat as one [default: symmetric, and none for nc, scplx and cwr]
        #[arg(long, value_name = "KIND")]
        merge: Option<Similarity>,
        #[command(flatten)]
        code: Code,
    },
}

#[derive(Debug, Args)]
pub struct Code {
    /// Folders of classes, jars or .NET assemblies [default: the project's own]
    #[arg(value_name = "PATH", value_parser = path())]
    pub paths: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Breaking {
    /// Solve small groups of cycles exactly, and large groups by local search from the best other method's result
    Best,
    /// Cut the edge on most cycles, or cheaper edges that break as many
    Ans,
    /// Cut the edge on most cycles
    Nc,
    /// Cut the cheapest edge on a cycle
    Scplx,
    /// Cut the edge with most cycles for its cost
    Cwr,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Similarity {
    /// Merge no classes
    None,
    /// Classes with the same neighbours and equal couplings; this never makes the order worse
    Symmetric,
    /// Classes with the same neighbours
    Identical,
}
