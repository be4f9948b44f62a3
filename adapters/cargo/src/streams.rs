//! The standard streams that tests inherit, as inputs.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};

/// The property that a test depends on if it read the standard input and found `/dev/null`.
pub const EMPTY_INPUT: &str = "whether the standard input is empty";

/// What a test uses that read any other standard input. Looking at it beforehand would take it from the test.
pub const OUTSIDE_INPUT: &str = "system:standard input";

/// The property that a test depends on if it asked whether a stream is a terminal, by the stream's descriptor.
pub const TERMINALS: [&str; 3] = [
    "whether the standard input is a terminal",
    "whether the standard output is a terminal",
    "whether the standard error is a terminal",
];

/// The paths by which a process can open its standard input.
pub const INPUT_PATHS: [&str; 3] = ["/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"];

/// Today's values, for tests that inherit this process's streams.
pub fn properties() -> BTreeMap<String, String> {
    let terminals = [io::stdin().is_terminal(), io::stdout().is_terminal(), io::stderr().is_terminal()];
    let is_empty = std::fs::read_link("/proc/self/fd/0").is_ok_and(|path| path.as_os_str() == "/dev/null");
    let answers = TERMINALS.into_iter().zip(terminals).chain([(EMPTY_INPUT, is_empty)]);
    answers.map(|(name, answer)| (name.to_owned(), answer.to_string())).collect()
}
