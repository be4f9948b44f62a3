//! What an execution is built from, for selection by a diff (`--since`).

use std::path::PathBuf;

use ekstazi_base::{Error, FileCache};
use ekstazi_core::diff::{Layout, Tool};
use ekstazi_core::source;
use rustc_hash::FxHashSet;

use super::TestRun;
use crate::inspect::graph;
use crate::program::{Program, Role};

/// A project may have the files of both build tools.
const TOOL: Tool = Tool {
    build_files: &["pom.xml", ".gradle", ".gradle.kts", ".gradle.dcl"],
    output_folders: &["target", "build", ".gradle", ".kotlin"],
    generator_words: &[
        "AbstractMojo",
        "AbstractProcessor",
        "ProcessingEnvironment",
        "SymbolProcessor",
        "buildSrc",
        "groovy-gradle-plugin",
        "java-gradle-plugin",
        "kotlin-dsl",
    ],
    has_hidden_parts: true,
    may_be_data: None,
};

/// The folders and jars of the project's own code.
pub(crate) fn code_of(test_run: &TestRun) -> Vec<PathBuf> {
    test_run.classpath.iter().filter(|entry| entry.role == Role::Project).map(|entry| entry.path.clone()).collect()
}

pub(crate) fn of(test_run: &TestRun, program: &Program, files: &FileCache) -> Result<Layout, Error> {
    let code = code_of(test_run);
    let test = test_run.classes.iter().find_map(|name| program.find(&name.replace('.', "/")));
    let home = test.map(|class| test_run.classpath[program.classes()[class].position].path.clone());
    // An earlier command may have installed a snapshot from this work tree.
    let is_closed = test_run.classpath.iter().all(|entry| entry.role != Role::Snapshot);
    // The build's configuration may name a listener or a factory, which then runs for every test.
    let texts = test_run.global_inputs.values().chain(test_run.properties.values());
    let named: FxHashSet<&[u8]> = texts.flat_map(|text| source::words(text.as_bytes(), b".$")).collect();
    let mut graph = graph::read(&code, files)?;
    for node in &mut graph.nodes {
        node.affects_all_tests |= named.contains(node.name.as_bytes());
    }
    Ok(Layout {
        tool: TOOL,
        home: home.unwrap_or_else(|| test_run.working_folder.clone()),
        graph: Some(graph),
        parts: is_closed.then_some(code),
        ..Layout::default()
    })
}
