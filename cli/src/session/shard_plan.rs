//! The shard plan (`--plan`), which balances shards by test time.

use std::fs;
use std::path::{Path, PathBuf};

use ekstazi_base::Error;
use ekstazi_core::config::Options;
use ekstazi_core::select::shards;

use crate::arguments::variables;
use crate::os::exit::Failure;
use crate::output::json;

/// Applies the plan that the flag or the variable names, and returns its path. An unreadable plan is an error, because
/// tests would be lost if one shard split them differently from the others.
pub fn follow(flag: Option<&Path>, options: &mut Options, start: &Path) -> Result<Option<PathBuf>, Failure> {
    let path = variables::path_unless(flag.map(Path::to_owned), variables::PLAN)?;
    let (path, shard) = match (path, &mut options.shard) {
        (Some(path), Some(shard)) => (start.join(path), shard),
        _ if flag.is_some() => return Err(Failure::usage("--plan tells shards how to split; give --shard too")),
        _ => return Ok(None),
    };
    let bytes = fs::read(&path).map_err(|error| Failure::usage(Error::file("read", &path)(error)))?;
    let plan = json::scopes(&bytes).ok_or_else(|| {
        Failure::usage(format!("{} is not a shard plan; write one with `ekstazi select --plan FILE`", path.display()))
    })?;
    shards::follow_plan(shard, &plan);
    Ok(Some(path))
}
