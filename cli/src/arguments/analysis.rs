//! The options of the commands that show why a suite selects badly.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};

use super::path;

/// How many commits tell how often a file changes.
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
    /// Rank types and files by the test time that a change costs, times how often they change
    #[command(after_help = "Example:\n  ekstazi analyze hubs --commits 100")]
    Hubs {
        /// How many commits to read
        #[arg(long, value_name = "N", default_value_t = USUAL_COMMITS)]
        commits: usize,
    },
    /// Show the classes that each test uses directly, and the tests that depend on other tests
    #[command(after_help = "Example:\n  ekstazi analyze coupling")]
    Coupling(Code),
    /// Name the habits that tie tests together, each with its place and its cure
    #[command(after_help = "Example:\n  ekstazi analyze smells")]
    Smells(Code),
    /// Give an order in which to integrate the classes, with the stubs that it needs
    #[command(
        after_help = "Examples:\n  ekstazi analyze order\n  ekstazi analyze order --graph edges.csv --method ans --json"
    )]
    Order {
        /// Read the edges from this file, with the columns from,to,attributes,methods
        #[arg(long, value_name = "FILE.csv", conflicts_with = "paths", value_parser = path())]
        graph: Option<PathBuf>,
        /// How cycles are broken
        #[arg(long, value_name = "METHOD", default_value = "best", ignore_case = true)]
        method: Breaking,
        /// Which similar classes are taken as one [default: symmetric, and none for nc, scplx and cwr]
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
    /// Exactly in small components, and by local search from the best of the others in large ones
    Best,
    /// At the edge on most cycles, or at cheaper edges that break as many
    Ans,
    /// At the edge on most cycles
    Nc,
    /// At the cheapest edge on a cycle
    Scplx,
    /// At the edge with most cycles for its cost
    Cwr,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Similarity {
    None,
    /// Those with the same neighbours and equal couplings, which loses nothing
    Symmetric,
    /// Those with the same neighbours
    Identical,
}
