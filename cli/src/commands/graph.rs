//! `ekstazi graph`.

use std::path::PathBuf;

use crate::analysis;
use crate::os::exit::{Exit, Failure};
use crate::output::console::{print, printable};

pub fn execute(paths: &[PathBuf]) -> Result<Exit, Failure> {
    analysis::check_code(paths)?;
    let platform = analysis::platforms().find(|platform| paths.iter().all(|path| platform.reads(path)));
    let platform = platform.ok_or(Failure::usage("give either folders of classes and jars, or .NET assemblies"))?;
    let mut text = String::new();
    for node in platform.graph(paths).map_err(Failure::new)?.nodes {
        let user = printable(&node.name);
        node.uses.iter().for_each(|used| text.extend([&user, "\t", &printable(used), "\n"]));
    }
    print(&text)?;
    Ok(Exit::SUCCESS)
}
