//! `cargo ekstazi`, which stands for `ekstazi run -- cargo test`.

use std::ffi::OsString;

use clap::CommandFactory;

use crate::arguments::Arguments;

/// Expands the arguments of `cargo-ekstazi` to an `ekstazi` command line. An ekstazi command such as `why` stays as it
/// is.
pub fn cargo_words(words: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let mut words: Vec<OsString> = words.into_iter().collect();
    // Under any other name, cargo or the compiler has started this binary as a shim.
    if words.first().and_then(|it| std::path::Path::new(it).file_stem()).is_none_or(|name| name != "cargo-ekstazi") {
        return words;
    }
    let rest = words.split_off(words.len().min(if words.get(1).is_some_and(|it| it == "ekstazi") { 2 } else { 1 }));
    let start = match rest.first().and_then(|word| word.to_str()).unwrap_or_default() {
        "test" | "nextest" => "ekstazi run -- cargo",
        "help" | "--help" | "-h" | "--version" | "-V" => "ekstazi",
        word if Arguments::command().find_subcommand(word).is_some() => "ekstazi",
        _ => "ekstazi run -- cargo test",
    };
    start.split(' ').map(OsString::from).chain(rest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_form_stands_for_the_long_one() {
        for (short, long) in [
            ("cargo-ekstazi ekstazi", "ekstazi run -- cargo test"),
            ("cargo-ekstazi ekstazi -p app -- --ignored", "ekstazi run -- cargo test -p app -- --ignored"),
            ("cargo-ekstazi ekstazi nextest run", "ekstazi run -- cargo nextest run"),
            ("cargo-ekstazi ekstazi test why", "ekstazi run -- cargo test why"),
            ("cargo-ekstazi ekstazi why doubles", "ekstazi why doubles"),
            ("ekstazi-runner program", "ekstazi-runner program"),
        ] {
            assert_eq!(cargo_words(short.split(' ').map(OsString::from)).join(" ".as_ref()), long);
        }
    }
}
