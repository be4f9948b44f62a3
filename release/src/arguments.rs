//! The command line. Doc comments on the clap items are the text of `--help`.

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

use crate::packages::Kind;
use crate::platform::{self, Platform};

/// Makes the packages of a release, and prints their paths. It publishes nothing
#[derive(Debug, Parser)]
pub struct Arguments {
    /// An `ekstazi` program that is already built [default: build one for each target that this machine can]
    #[arg(long = "binary", value_name = "TARGET=FILE", value_parser = path_for_target)]
    pub binaries: Vec<(&'static Platform, PathBuf)>,
    /// The folder for the packages, which must be empty or missing
    #[arg(long, value_name = "DIR", default_value = "target/packages")]
    pub out: PathBuf,
    /// Make only these kinds of package
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    only: Vec<Kind>,
    /// Fail if a platform is missing, or if a binary for Linux is not static
    #[arg(long)]
    pub complete: bool,
}

impl Arguments {
    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        Kind::value_variants().iter().copied().filter(|kind| self.only.is_empty() || self.only.contains(kind))
    }
}

fn path_for_target(text: &str) -> Result<(&'static Platform, PathBuf), String> {
    let (target, path) = text.split_once('=').ok_or("write the target, `=` and the path")?;
    let platform = platform::ALL.iter().chain(&platform::WITH_GLIBC).find(|platform| platform.target == target);
    let known = || platform::ALL.each_ref().map(|platform| platform.target).join(", ");
    Ok((platform.ok_or_else(|| format!("the targets are {}", known()))?, path.into()))
}
