//! The `ekstazi` command.

fn main() {}
