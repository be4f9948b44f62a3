//! How the work tree differs from a base, for `--since`.

use std::fs;
use std::path::Path;

use ekstazi_core::internal::since::{Change, Changes};
use rayon::prelude::*;

use super::{Repository, git, output_of};
use crate::exit::Failure;

/// A larger source is taken for data.
const LARGEST_SOURCE: u64 = 64 << 20;

/// The differences between the merge base of `base` and `HEAD`, and the work tree around `folder`.
pub fn since(base: &str, folder: &Path, is_ours: impl Fn(&Path) -> bool) -> Result<Changes, Failure> {
    let top = Repository::around(folder)?.top;
    let commit = merge_base(base, &top)?;
    let list = |words: &[&str]| -> Result<Vec<String>, Failure> {
        let text = git(&top, ["--no-optional-locks"].iter().chain(words))?;
        Ok(text.split_terminator('\0').map(|path| path.trim_end_matches('/').to_owned()).collect())
    };
    let mut untracked = list(&["ls-files", "-z", "--others", "--exclude-standard"])?;
    untracked.retain(|path| !is_ours(&top.join(path)));
    let options = ["--name-only", "-z", "--no-renames", "--no-relative", "--no-ext-diff", "--ignore-submodules=none"];
    let mut tracked = list(&[&["diff"], &options[..], &[&commit, "--"]].concat())?;
    // Git passes over the files that it was told to assume unchanged, or to skip.
    let index = list(&["ls-files", "-z", "-v"])?;
    let index: Vec<(&str, &str)> = index.iter().filter_map(|entry| entry.split_once(' ')).collect();
    let base_of = |path: &str| output_of(&top, ["cat-file", "blob", &format!("{commit}:{path}")]).ok();
    let unchecked = index.iter().filter(|(tag, path)| *tag != "H" && top.join(path).is_file()).map(|(_, path)| *path);
    tracked.extend(unchecked.filter(|path| fs::read(top.join(path)).ok() != base_of(path)).map(String::from));

    let compare = |(path, is_tracked): (&String, bool)| {
        let (file, is_read) = (top.join(path), Change::needs_content(path));
        let is_sound = || fs::symlink_metadata(&file).is_ok_and(|it| it.is_file() && it.len() <= LARGEST_SOURCE);
        let new = (is_read && is_sound()).then(|| fs::read(&file).ok()).flatten();
        let old = (is_read && is_tracked).then(|| base_of(path)).flatten();
        Change::new(path.clone(), is_tracked, old.as_deref(), new.as_deref())
    };
    let paths: Vec<_> = tracked.iter().map(|it| (it, true)).chain(untracked.iter().map(|it| (it, false))).collect();
    let changed = paths.into_par_iter().map(compare).collect();
    let files = index.iter().map(|(_, path)| (*path).to_owned()).chain(untracked).collect();
    Ok(Changes { base: base.to_owned(), depth: None, top, files, changed })
}

fn merge_base(base: &str, top: &Path) -> Result<String, Failure> {
    let commit = git(top, ["rev-parse", "--verify", "--end-of-options", &format!("{base}^{{commit}}")]);
    let found = commit.as_ref().ok().and_then(|commit| git(top, ["merge-base", commit.trim(), "HEAD"]).ok());
    let is_shallow = || git(top, ["rev-parse", "--is-shallow-repository"]).is_ok_and(|answer| answer.trim() == "true");
    let fetch = "origin '+refs/heads/*:refs/remotes/origin/*'";
    found.map(|commit| commit.trim().to_owned()).ok_or_else(|| {
        Failure::new(match commit {
            _ if is_shallow() => {
                format!("this shallow clone lacks the base of `{base}`; run `git fetch --unshallow {fetch}`")
            }
            Ok(_) => format!("`{base}` and HEAD have no commit in common; give --since another base"),
            Err(_) => format!("`{base}` names no commit here; check the name, or run `git fetch {fetch}`"),
        })
    })
}
