//! The string constants of a program, by which it can name a variable, and the libraries that walk over all variables.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::closures::TransitiveClosures;
use super::graph::{Graph, NodeId, Target};
use crate::program::code_map::LibraryLiterals;
use crate::program::crates::Crates;
use crate::program::symbols::{self, Effects};

/// Stands for the part of a text that is computed.
const COMPUTED: char = '\u{1}';

pub struct Literals<'l, 'a> {
    pub graph: &'l Graph<'a>,
    pub closures: &'l TransitiveClosures<'a>,
}

impl Literals<'_, '_> {
    /// The constants that these functions use, directly or through other data.
    pub fn of(&self, functions: impl IntoIterator<Item = NodeId>) -> Vec<String> {
        let (mut waiting, mut seen) = (Vec::from_iter(functions), FxHashSet::default());
        let mut constants = BTreeSet::new();
        while let Some(node) = waiting.pop() {
            for edge in self.graph.edges(node).iter().filter(|it| it.offset != u64::MAX) {
                match edge.target {
                    Target::Piece(bytes) => _ = constants.insert(bytes),
                    Target::Node(data) if !self.graph.nodes[data].is_code && seen.insert(data) => {
                        constants.extend(self.graph.constants(data));
                        waiting.push(data);
                    }
                    _ => {}
                }
            }
        }
        constants.into_iter().filter_map(text_of).filter(|text| text.contains(char::is_alphabetic)).collect()
    }

    /// The libraries' functions that call for a walk themselves, and the constants of all code without probes if there
    /// is such a function.
    pub fn of_libraries(&self, crates: &Crates, is_probed: impl Fn(NodeId) -> bool) -> (Vec<NodeId>, LibraryLiterals) {
        let unprobed = self.closures.nodes().filter(|&it| self.graph.nodes[it].is_code && !is_probed(it));
        let library_of = |node: NodeId| {
            let name = symbols::readable(self.graph.nodes[node].symbols.first()?);
            let name = name.trim_start_matches(['<', '&']).split_once("::")?.0;
            (!["core", "alloc", "std"].contains(&name) && !crates.is_own(name.as_bytes())).then(|| name.to_owned())
        };
        let can_walk = unprobed.clone().filter(|&it| self.closures.get(it).effects.has(Effects::WALKS_VARIABLES));
        let can_walk: Vec<(NodeId, String)> = can_walk.filter_map(|node| Some((node, library_of(node)?))).collect();
        let is_walk = |name| Effects::of(&symbols::readable(name)).has(Effects::WALKS_VARIABLES);
        let walks = |node: &NodeId| {
            self.graph.edges(*node).iter().any(|it| matches!(it.target, Target::External(name) if is_walk(name)))
        };
        // A library's `vars`, such as dotenvy's, hands the whole list to its caller.
        let lends = |node: &NodeId| {
            let mut names = self.graph.nodes[*node].symbols.iter().map(|it| symbols::readable(it));
            names.any(|name| name.ends_with("::vars") || name.ends_with("::vars_os"))
        };
        let walkers: Vec<NodeId> =
            can_walk.iter().map(|(node, _)| *node).filter(|it| walks(it) && !lends(it)).collect();
        if walkers.is_empty() {
            return Default::default();
        }
        // A library may hand a prefix to another, which does the walk.
        let walking: FxHashSet<String> = can_walk.into_iter().map(|(_, library)| library).collect();
        let (near, far): (Vec<_>, Vec<_>) =
            unprobed.partition(|&node| library_of(node).is_some_and(|it| walking.contains(&it)));
        (walkers, LibraryLiterals { of_walkers: self.of(near), of_others: self.of(far) })
    }
}

/// The text of a constant, if it is a string or a format string.
fn text_of(constant: &[u8]) -> Option<String> {
    let plain = || str::from_utf8(constant).ok().map(|text| text.trim_end_matches('\0'));
    format_string(constant).or_else(|| plain().filter(|text| !text.contains('\0')).map(str::to_owned))
}

/// Decodes what `format_args!` compiles to: texts that follow their lengths, placeholders, and a zero at the end.
fn format_string(mut rest: &[u8]) -> Option<String> {
    let mut text = String::new();
    loop {
        let length = match *rest.split_off_first()? {
            0 => return rest.is_empty().then_some(text),
            length @ ..0x80 => usize::from(length),
            0x80 => usize::from(u16::from_le_bytes(*rest.split_off(..2)?.first_chunk()?)),
            placeholder @ 0xC0.. => {
                // Its lowest bits tell whether flags, a width, a precision and an argument's position follow.
                rest.split_off(..4 * usize::from(placeholder & 1) + 2 * (placeholder & 0b1110).count_ones() as usize)?;
                text.push(COMPUTED);
                continue;
            }
            _ => return None,
        };
        text += str::from_utf8(rest.split_off(..length)?).ok()?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_and_format_strings_are_text_and_numbers_are_not() {
        assert_eq!(text_of(b"APP_PORT").as_deref(), Some("APP_PORT"));
        assert_eq!(text_of(b"APP_PORT\0").as_deref(), Some("APP_PORT"));
        assert_eq!(text_of(b"\x04APP_\xC8\x01\x00\x04_URL\x00").as_deref(), Some("APP_\u{1}_URL"));
        assert_eq!(text_of(b"a\0\0\0b\0\0\0"), None);
    }
}
