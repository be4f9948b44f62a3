//! The files that the rules are checked on.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use quote::ToTokens;
use syn::Item;

/// The text of each file, by its path from the repository's root.
pub type Files = BTreeMap<String, String>;

pub fn root() -> PathBuf {
    Path::new(&std::env::var_os("CARGO_MANIFEST_DIR").unwrap()).ancestors().nth(2).unwrap().to_owned()
}

/// The paths of all files that git does not ignore, without the fixtures.
pub fn paths() -> Vec<String> {
    let walk = ignore::WalkBuilder::new(root()).require_git(false).build().map(Result::unwrap);
    let files = walk.filter(|entry| !entry.path().is_dir());
    let paths = files.map(|entry| entry.path().strip_prefix(root()).unwrap().to_str().unwrap().replace('\\', "/"));
    paths.filter(|path| !path.starts_with("testdata/")).collect()
}

/// The files whose paths end in one of these ways.
pub fn files(ends: &[&str]) -> Files {
    let wanted = paths().into_iter().filter(|path| ends.iter().any(|end| path.ends_with(end)));
    wanted.map(|path| (path.clone(), fs::read_to_string(root().join(path)).unwrap())).collect()
}

/// The Rust files that are part of the product.
pub fn product_sources() -> Files {
    let mut sources = files(&[".rs"]);
    let is_for_tests =
        |path: &str| path.split(['/', '.']).any(|part| ["tests", "benches", "examples", "fuzz"].contains(&part));
    sources.retain(|path, _| !is_for_tests(path));
    sources
}

pub fn sample(files: &[(&str, &str)]) -> Files {
    files.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect()
}

/// The items of a Rust file, without its unit tests.
pub fn items(source: &str) -> Vec<Item> {
    let is_for_tests = |item: &Item| {
        let text = item.to_token_stream().to_string().replace(' ', "");
        matches!(item, Item::Mod(_)) && (text.starts_with("#[cfg(test)]") || text.starts_with("#[cfg(all(test,"))
    };
    syn::parse_file(source).unwrap().items.into_iter().filter(|item| !is_for_tests(item)).collect()
}

#[track_caller]
pub fn assert_none(complaints: &[String]) {
    assert!(complaints.is_empty(), "\n{}\n", complaints.join("\n"));
}
