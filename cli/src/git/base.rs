//! The commit that a diff starts from, and the files in it.

use std::collections::BTreeMap;
use std::path::Path;

use super::{commit_named, git, output_with_input};
use crate::os::exit::Failure;

/// The last commit that `base` and `HEAD` share.
pub fn merge_base(base: &str, top: &Path) -> Result<String, Failure> {
    let commit = commit_named(base, top);
    let found = commit.as_ref().and_then(|commit| git(top, ["merge-base", commit, "HEAD"]).ok());
    let is_shallow = || git(top, ["rev-parse", "--is-shallow-repository"]).is_ok_and(|answer| answer.trim() == "true");
    let fetch = "origin '+refs/heads/*:refs/remotes/origin/*'";
    found.map(|commit| commit.trim().to_owned()).ok_or_else(|| {
        Failure::new(match commit {
            _ if is_shallow() => {
                format!("this shallow clone lacks the base of `{base}`; run `git fetch --unshallow {fetch}`")
            }
            Some(_) => format!("`{base}` and HEAD have no commit in common; give --since another base"),
            None => format!("`{base}` names no commit here; check the name, or run `git fetch {fetch}`"),
        })
    })
}

/// The content of the wanted files in a commit. It is `None` for a symbolic link, and for a file that a partial clone
/// lacks.
pub fn files(
    commit: &str,
    top: &Path,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<BTreeMap<String, Option<Vec<u8>>>, Failure> {
    let tree = git(top, ["ls-tree", "-r", "-z", commit])?;
    let entries = tree.split('\0').filter_map(|line| line.split_once('\t'));
    let entries: Vec<(&str, &str)> = entries.filter(|(_, path)| is_wanted(path)).collect();
    let ids: String =
        entries.iter().flat_map(|(fields, _)| [fields.rsplit(' ').next().unwrap_or_default(), "\n"]).collect();
    let output = output_with_input(top, ["cat-file", "--batch"], &ids)?;
    let mut rest = output.as_slice();
    let file = |(fields, path): (&str, &str)| {
        (path.to_owned(), next_object(&mut rest).filter(|_| fields.starts_with("100")).map(Vec::from))
    };
    Ok(entries.into_iter().map(file).collect())
}

/// Takes the next object from the output of `git cat-file --batch`: a line `ID TYPE SIZE`, the content and a newline,
/// or else the line `ID missing`.
fn next_object<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let head = rest.split_off(..=rest.iter().position(|byte| *byte == b'\n')?)?;
    let size: usize = str::from_utf8(head).ok()?.trim_end().rsplit(' ').next()?.parse().ok()?;
    rest.split_off(..=size)?.get(..size)
}
