//! `ekstazi graph`.

use std::fs;
use std::path::PathBuf;

use ekstazi_core::internal::Error;

use crate::adapters;
use crate::console::{print, printable};
use crate::exit::{Exit, Failure};

pub fn execute(paths: &[PathBuf]) -> Result<Exit, Failure> {
    for path in paths {
        fs::metadata(path).map_err(Error::file("read", path))?;
    }
    let graph = adapters::ALL.iter().find_map(|adapter| adapter.graph(paths));
    let graph = graph.ok_or(Failure::usage("give either folders of classes and jars, or .NET assemblies"))?;
    let mut text = String::new();
    for node in graph.map_err(Failure::new)?.nodes {
        let user = printable(&node.name);
        node.uses.iter().for_each(|used| text.extend([&user, "\t", &printable(used), "\n"]));
    }
    print(&text)?;
    Ok(Exit::SUCCESS)
}
