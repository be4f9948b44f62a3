//! The standard streams that tests inherit, as inputs.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};

use crate::os;

/// The property that a test depends on if it read the standard input and found `/dev/null`.
pub const EMPTY_INPUT: &str = "whether the standard input is empty";

/// The key of any other standard input. It has no checksum, since reading it first would take it from the test.
pub const OUTSIDE_INPUT: &str = "system:standard input";

/// The property that a test depends on if it asked whether a stream is a terminal, by the stream's descriptor.
pub const TERMINALS: [&str; 3] = [
    "whether the standard input is a terminal",
    "whether the standard output is a terminal",
    "whether the standard error is a terminal",
];

/// The current values of these properties, for tests that inherit this process's streams.
pub fn properties() -> BTreeMap<String, String> {
    let terminals = [io::stdin().is_terminal(), io::stdout().is_terminal(), io::stderr().is_terminal()];
    let is_empty = os::is_standard_input_empty();
    let answers = TERMINALS.into_iter().zip(terminals).chain([(EMPTY_INPUT, is_empty)]);
    answers.map(|(name, answer)| (name.to_owned(), answer.to_string())).collect()
}
