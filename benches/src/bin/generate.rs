//! Writes a synthetic project.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use ekstazi_benches::{Synthetic, Tool};

/// Writes a synthetic project
#[derive(Parser)]
#[command(after_help = "Example:\n  generate maven ../large --classes 5000 --tests 1000")]
struct Arguments {
    /// The build tool
    tool: Tool,
    /// A new folder
    folder: PathBuf,
    #[command(flatten)]
    project: Synthetic,
}

fn main() -> ExitCode {
    let Arguments { tool, folder, project } = Arguments::parse();
    let Err(error) = project.write(tool, &folder) else { return ExitCode::SUCCESS };
    eprintln!("error: cannot write {}: {error}", folder.display());
    ExitCode::FAILURE
}
