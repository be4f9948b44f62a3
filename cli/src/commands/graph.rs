//! `ekstazi graph`.

use std::path::PathBuf;

use crate::analysis;
use crate::os::exit::{Exit, Failure};
use crate::output::console::{print, printable};

pub fn execute(paths: &[PathBuf]) -> Result<Exit, Failure> {
    analysis::check_code(paths)?;
    let reader = analysis::code_readers().find(|reader| paths.iter().all(|path| reader.reads(path)));
    let reader = reader.ok_or(Failure::usage("give either folders of classes and jars, or .NET assemblies"))?;
    let mut text = String::new();
    for node in reader.graph(paths).map_err(Failure::new)?.nodes {
        let user = printable(&node.name);
        for used in &node.uses {
            text.extend([&user, "\t", &printable(used), "\n"]);
        }
    }
    print(&text)?;
    Ok(Exit::SUCCESS)
}
