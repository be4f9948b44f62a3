//! The inputs of one link, read once for all that is derived from them.

use std::path::Path;

use memmap2::Mmap;

use super::graph::Graph;
use super::harness::Harness;
use super::libraries::Libraries;
use super::link_line::LinkLine;
use super::runtime::Runtime;
use crate::Error;
use crate::program::crates::Crates;

/// The function that each probe calls.
pub(super) const PROBE: &[u8] = b"__sanitizer_cov_trace_pc_guard";

pub struct Objects<'a> {
    pub(super) line: &'a LinkLine,
    pub(super) graph: Graph<'a>,
    pub(super) crates: &'a Crates,
    pub(super) harness: Option<Harness>,
    pub(super) libraries: Libraries<'a>,
}

impl<'a> Objects<'a> {
    /// `files` are the line's inputs. It fails if they cannot be linked with the runtime.
    pub fn read(line: &'a LinkLine, files: &'a [Mmap], crates: &'a Crates, runtime: &Runtime) -> Result<Self, Error> {
        let mut graph = Graph::default();
        for (input, (path, bytes)) in line.inputs.iter().zip(files).enumerate() {
            graph.add_input(input, bytes).map_err(Error::object(path))?;
        }
        // Otherwise the probes' callback would count as code of whichever library carries its stub.
        graph.globals.remove(PROBE);
        if let Some(name) = shadowed_function(&graph, line, runtime) {
            return Err(Error::Unsupported(format!("it defines a function of the C library, `{name}`")));
        }
        let (harness, libraries) = (Harness::find(&graph), Libraries::new(&line.inputs, crates));
        Ok(Self { line, graph, crates, harness, libraries })
    }
}

/// Finds a function that both an archive and the runtime define.
fn shadowed_function<'r>(graph: &Graph, line: &LinkLine, runtime: &'r Runtime) -> Option<&'r String> {
    // The link uses the shared form of a library that has one, such as the C library itself.
    let is_linked = |input: &Path| input.extension().is_none_or(|it| it != "a") || !input.with_extension("so").exists();
    runtime.replaced.iter().find(|name| {
        let found = graph.globals.get(name.as_bytes());
        found.is_some_and(|&(node, ..)| is_linked(&line.inputs[graph.nodes[node].input]))
    })
}
