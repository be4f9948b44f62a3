//! Every link between the pages leads somewhere, and so does every page that the code names.

use std::path::Path;

use regex::Regex;

use crate::repository::{self, Files, assert_none, sample};

fn broken_links(files: &Files, exists: impl Fn(&str) -> bool) -> Vec<String> {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let mention = Regex::new(r"\bdocs/[\w/-]{2,}\.md").unwrap();
    let mut complaints = Vec::new();
    for (path, text) in files {
        if !path.ends_with(".md") {
            let missing = mention.find_iter(text).map(|page| page.as_str()).filter(|page| !exists(page));
            complaints.extend(missing.map(|page| format!("{path}: {page}")));
            continue;
        }
        for found in link.captures_iter(text) {
            let target = if found[1].is_empty() { path.clone() } else { beside(path, &found[1]) };
            let has_heading =
                |anchor: &str| files.get(&target).is_some_and(|page| anchors(page).any(|it| it == anchor));
            if !exists(&target) || found.get(2).is_some_and(|anchor| !has_heading(anchor.as_str())) {
                complaints.push(format!("{path}: {}", &found[0]));
            }
        }
    }
    complaints
}

/// The path from the root for a link on a page.
fn beside(page: &str, link: &str) -> String {
    let mut parts: Vec<&str> = page.split('/').collect();
    parts.pop();
    for part in link.split('/') {
        match part {
            ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &str) -> impl Iterator<Item = String> {
    page.lines().filter(|line| line.starts_with('#')).map(|heading| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    })
}

#[test]
fn a_missing_page_and_a_missing_heading_are_found() {
    let files = sample(&[
        ("docs/a/one.md", "[a](../two.md#the-init-command) [b](../two.md#gone) [c](three.md) [d](https://example.org)"),
        ("docs/two.md", "## The `init` command"),
        ("lib.rs", "//! See `docs/two.md` and `docs/four.md`."),
    ]);
    let expected = ["docs/a/one.md: ](../two.md#gone)", "docs/a/one.md: ](three.md)", "lib.rs: docs/four.md"];
    assert_eq!(broken_links(&files, |path| files.contains_key(path)), expected);
}

#[test]
fn no_link_is_broken() {
    let files = repository::files(&[".md", ".rs", ".java", ".cs", ".toml", ".gradle", ".targets"]);
    assert_none(&broken_links(&files, |path| repository::root().join(Path::new(path)).exists()));
}
