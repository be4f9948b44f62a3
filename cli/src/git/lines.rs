//! The lines that a change has added or edited.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use ekstazi_base::{exact_text, text};
use similar::{ChangeTag, TextDiff};

use super::{Repository, base, commit_named, git};
use crate::os::exit::Failure;

/// The number and the text of each changed line, by the path of its file.
pub type ChangedLines = BTreeMap<PathBuf, Vec<(usize, String)>>;

impl Repository {
    /// The lines of the wanted files that differ from the merge base of `base` and `HEAD`, and a name for that base. With no
    /// base, they are those that are not committed, or else those of the last commit.
    pub fn changed_lines(
        &self,
        base: Option<&str>,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<(String, ChangedLines), Failure> {
        let top = &self.top;
        let list = |words: &[&str]| -> Result<BTreeSet<String>, Failure> {
            let paths = git(top, ["--no-optional-locks"].iter().chain(words))?;
            Ok(paths.split_terminator('\0').filter(|it| is_wanted(it)).map(String::from).collect())
        };
        let untracked = list(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        let since = |commit: &str| list(&["diff", "--name-only", "-z", "--no-renames", "--no-relative", commit, "--"]);
        let is_clean = || untracked.is_empty() && since("HEAD").is_ok_and(|it| it.is_empty());
        let base =
            base.unwrap_or_else(|| if is_clean() && commit_named("HEAD~1", top).is_some() { "HEAD~1" } else { "HEAD" });
        let commit = base::merge_base(base, top)?;
        let tracked = since(&commit)?;
        let before = base::files(&commit, top, |path| tracked.contains(path))?;
        let of_file = |path: &String| {
            let file = top.join(exact_text::to_os(path));
            let (old, new) = (before.get(path).cloned().flatten().unwrap_or_default(), fs::read(&file).ok()?);
            let (old, new) = (text::decode(&old), text::decode(&new));
            let (old, new) = (Vec::from_iter(old.lines()), Vec::from_iter(new.lines()));
            let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_slices(&old, &new);
            let added = diff.iter_all_changes().filter(|change| change.tag() == ChangeTag::Insert);
            Some((file, added.filter_map(|it| Some((it.new_index()? + 1, it.value().trim().to_owned()))).collect()))
        };
        Ok((base.to_owned(), tracked.union(&untracked).filter_map(of_file).collect()))
    }
}
