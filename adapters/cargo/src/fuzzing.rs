//! Entry points for `fuzz/`: the readers of objects and logs, on bytes in memory.

use crate::program::link::{Graph, Image};
use crate::record::log::Log;

/// Reads bytes as an input of a link, and as its output.
pub fn read_object(bytes: &[u8]) {
    let mut graph = Graph::default();
    if graph.add_input(0, bytes).is_ok() {
        for edge in (0..graph.nodes.len()).flat_map(|node| graph.edges(node)) {
            _ = graph.bytes_at(edge);
        }
    }
    if let Ok(image) = Image::parse(bytes) {
        for place in image.symbols.values().flatten().take(100) {
            _ = (image.first_call(place, 0), image.relative_at(place.start));
        }
    }
}

/// Reads bytes as the log of a test program.
pub fn read_log(bytes: &[u8]) {
    Log::parse(bytes);
}
