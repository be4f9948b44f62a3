//! How the work tree differs from a base, for `--since`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use ekstazi_base::exact_text;
use ekstazi_core::diff::{Change, Changes};
use rayon::prelude::*;

use super::{Repository, base, git};
use crate::os::exit::Failure;

/// A source file larger than this is not read, and counts as changed in an unknown way.
const LARGEST_SOURCE: u64 = 64 << 20;

/// The differences between the merge base of `base` and `HEAD`, and the work tree around `folder`.
pub fn since(base: &str, folder: &Path, is_ours: impl Fn(&Path) -> bool) -> Result<Changes, Failure> {
    let top = Repository::around(folder)?.top;
    let commit = base::merge_base(base, &top)?;
    let place = |path: &str| top.join(exact_text::to_os(path));
    let list = |words: &[&str]| -> Result<Vec<String>, Failure> {
        let text = git(&top, ["--no-optional-locks"].iter().chain(words))?;
        Ok(text.split_terminator('\0').map(|path| path.trim_end_matches('/').to_owned()).collect())
    };
    let mut untracked = list(&["ls-files", "-z", "--others", "--exclude-standard"])?;
    untracked.retain(|path| !is_ours(&place(path)));
    let options = ["--name-only", "-z", "--no-renames", "--no-relative", "--no-ext-diff", "--ignore-submodules=none"];
    let mut tracked = list(&[&["diff"], &options[..], &[&commit, "--"]].concat())?;
    // `git diff` ignores files marked assume-unchanged or skip-worktree, so those files are compared here.
    let index = list(&["ls-files", "-z", "-v"])?;
    let index: Vec<(&str, &str)> = index.iter().filter_map(|entry| entry.split_once(' ')).collect();
    let unchecked = index.iter().filter(|(tag, path)| *tag != "H" && place(path).is_file()).map(|(_, path)| *path);
    let unchecked: BTreeSet<&str> = unchecked.collect();
    let sources: BTreeSet<&str> = tracked.iter().map(String::as_str).filter(|it| Change::needs_content(it)).collect();
    let before = base::files(&commit, &top, |path| sources.contains(path) || unchecked.contains(path))?;
    let differs = |path: &&str| fs::read(place(path)).ok() != before.get(*path).cloned().flatten();
    tracked.extend(unchecked.into_iter().filter(differs).map(String::from));

    let compare = |(path, is_tracked): (&String, bool)| {
        let file = place(path);
        let found = Change::needs_content(path).then(|| fs::symlink_metadata(&file).ok()).flatten();
        let new = found.map(|it| (it.is_file() && it.len() <= LARGEST_SOURCE).then(|| fs::read(&file).ok()).flatten());
        let versions = [before.get(path), new.as_ref()].map(|version| version.map(Option::as_deref));
        let change = Change::new(path.clone(), is_tracked, versions[0].flatten(), versions[1].flatten());
        if versions.contains(&Some(None)) { change.unread() } else { change }
    };
    let paths: Vec<_> = tracked.iter().map(|it| (it, true)).chain(untracked.iter().map(|it| (it, false))).collect();
    let changed = paths.into_par_iter().map(compare).collect();
    let files = index.iter().map(|(_, path)| (*path).to_owned()).chain(untracked).collect();
    Ok(Changes { base: base.to_owned(), depth: None, top, files, changed })
}
