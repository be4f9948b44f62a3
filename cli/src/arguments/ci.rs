//! The options and commands for many machines.

use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::{Args, Subcommand};
use ekstazi_core::config::Shard;

use super::{path, time};

#[derive(Debug, Default, Args)]
pub struct CiArguments {
    /// Share records here: s3://BUCKET/PREFIX, https://HOST/PATH, a folder, or off [env: EKSTAZI_REMOTE]
    #[arg(long, value_name = "ADDRESS")]
    pub remote: Option<String>,
    /// Decide only on this part of the tests, such as 1/4 [env: EKSTAZI_SHARD]
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// The file by which shards split the tests by time: `select` writes it, and `run` reads it [env: EKSTAZI_PLAN]
    #[arg(long, value_name = "FILE", value_parser = path())]
    pub plan: Option<PathBuf>,
    /// Where a test has no record, choose by the git diff against this base [env: EKSTAZI_SINCE]
    #[arg(long, value_name = "REF")]
    pub since: Option<String>,
    /// With --since: stop this many edges beyond a change's direct users. It can miss failures [env: EKSTAZI_DEPTH]
    #[arg(long, value_name = "N")]
    pub depth: Option<usize>,
}

#[derive(Debug, Args)]
pub struct StoreArguments {
    /// The remote: s3://BUCKET/PREFIX, https://HOST/PATH, a folder, or off [env: EKSTAZI_REMOTE]
    #[arg(long, global = true, value_name = "ADDRESS")]
    pub remote: Option<String>,
    #[command(subcommand)]
    pub command: StoreCommand,
}

#[derive(Debug, Subcommand)]
pub enum StoreCommand {
    /// Send the remote the passes and revocations that it lacks
    #[command(after_help = "Example:\n  ekstazi store push --remote s3://ci-cache/shop")]
    Push,
    /// Fetch what is new on the remote
    #[command(after_help = "Example:\n  ekstazi store pull --remote s3://ci-cache/shop")]
    Pull,
    /// Add the stores of finished jobs to this one
    #[command(after_help = "Example:\n  ekstazi store merge shards/*")]
    Merge {
        /// Each a store, or a folder with one in it
        #[arg(required = true, value_name = "DIR", value_parser = path())]
        folders: Vec<PathBuf>,
    },
    /// Bound the size of the store, and of the remote if one is set
    #[command(after_help = "Example:\n  ekstazi store prune --max-size 20MB --max-age 30d")]
    Prune {
        /// Drop the least useful passes until the rest fits
        #[arg(long, value_name = "SIZE", default_value = "100MB", value_parser = size)]
        max_size: ByteSize,
        /// Drop what is older [default: max-record-age, or 90d]
        #[arg(long, value_name = "TIME", value_parser = time)]
        max_age: Option<Duration>,
    },
}

/// Reads a size. The library's own error would repeat the text.
fn size(text: &str) -> Result<ByteSize, &'static str> {
    text.parse().map_err(|_| "write a size, such as 20MB")
}
