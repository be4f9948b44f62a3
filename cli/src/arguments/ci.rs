//! The options and commands for CI: remotes, shards, `--since` and `ekstazi store`.

use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::{Args, Subcommand};
use ekstazi_core::config::Shard;

use super::{path, time};

#[derive(Debug, Default, Args)]
pub struct CiArguments {
    /// Share records with other machines through s3://BUCKET/PREFIX, https://HOST/PATH or a folder; `off` shares none
    /// [env: EKSTAZI_REMOTE]
    #[arg(long, value_name = "ADDRESS")]
    pub remote: Option<String>,
    /// Split the tests among N jobs and take part I, such as 1/4 [env: EKSTAZI_SHARD]
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// The shard plan, which balances shards by test time; `select` writes it and `run` reads it [env: EKSTAZI_PLAN]
    #[arg(long, value_name = "FILE", value_parser = path())]
    pub plan: Option<PathBuf>,
    /// For tests with no record, select by the git diff against this branch or commit [env: EKSTAZI_SINCE]
    #[arg(long, value_name = "REF")]
    pub since: Option<String>,
    /// With --since: follow at most N dependencies beyond the direct users of a change. This can miss failures [env:
    /// EKSTAZI_DEPTH]
    #[arg(long, value_name = "N")]
    pub depth: Option<usize>,
}

#[derive(Debug, Args)]
pub struct StoreArguments {
    /// Where records are shared: s3://BUCKET/PREFIX, https://HOST/PATH, a folder, or off [env: EKSTAZI_REMOTE]
    #[arg(long, global = true, value_name = "ADDRESS")]
    pub remote: Option<String>,
    #[command(subcommand)]
    pub command: StoreCommand,
}

#[derive(Debug, Subcommand)]
pub enum StoreCommand {
    /// Upload the passes and failures that the remote does not have yet
    #[command(after_help = "Example:\n  ekstazi store push --remote s3://ci-cache/shop")]
    Push,
    /// Download the records that are new on the remote
    #[command(after_help = "Example:\n  ekstazi store pull --remote s3://ci-cache/shop")]
    Pull,
    /// Merge the stores of finished jobs into this project's store
    #[command(after_help = "Example:\n  ekstazi store merge shards/*")]
    Merge {
        /// Store folders, or folders that contain a .ekstazi folder
        #[arg(required = true, value_name = "DIR", value_parser = path())]
        folders: Vec<PathBuf>,
    },
    /// Limit the size of the store, and of the remote if one is set
    #[command(after_help = "Example:\n  ekstazi store prune --max-size 20MB --max-age 30d")]
    Prune {
        /// Drop superseded records, and then the oldest, until the rest fit in this size
        #[arg(long, value_name = "SIZE", default_value = "100MB", value_parser = size)]
        max_size: ByteSize,
        /// Drop records older than this [default: max-record-age, or 90d]
        #[arg(long, value_name = "TIME", value_parser = time)]
        max_age: Option<Duration>,
    },
}

/// Parses a size. The library's own error would repeat the text, which may be a secret.
fn size(text: &str) -> Result<ByteSize, &'static str> {
    text.parse().map_err(|_| "write a size, such as 20MB")
}
