//! Every call of git. The user's repository is only read, though reading may make a partial clone fetch files.

mod base;
mod clone;
pub mod diff;
mod lines;

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ekstazi_base::exact_text;
use serde::Serialize;

use crate::os::exit::Failure;

pub use clone::check_out;

/// Git sets these for its hooks. If inherited, they would point a command in a scratch clone at the user's repository.
pub const VARIABLES: [&str; 5] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

#[derive(Clone)]
pub struct Repository {
    /// The top of its work tree.
    pub top: PathBuf,
    /// The path from `top` to the current folder.
    pub inside: PathBuf,
}

#[derive(Clone, Debug, Serialize)]
pub struct Commit {
    pub id: String,
    pub subject: String,
}

impl Commit {
    pub fn short_id(&self) -> &str {
        self.id.get(..8).unwrap_or(&self.id)
    }
}

impl Repository {
    pub fn around(folder: &Path) -> Result<Self, Failure> {
        let top = git(folder, ["rev-parse", "--show-toplevel"])
            .map_err(|failure| Failure::usage(format!("{failure}\nthis needs a git repository; run it inside one")))?;
        let top = dunce::canonicalize(exact_text::to_os(top.trim_end_matches(['\r', '\n']))).map_err(Failure::new)?;
        Ok(Self { inside: folder.strip_prefix(&top).map_err(Failure::new)?.to_owned(), top })
    }

    /// Up to `count` commits of the first-parent history that ends at `last`, the oldest first.
    pub fn history(&self, last: &str, count: usize) -> Result<Vec<Commit>, Failure> {
        let id = commit_named(last, &self.top)
            .ok_or_else(|| Failure::usage(format!("`{last}` names no commit of {}", self.top.display())))?;
        let count = format!("--max-count={count}");
        let lines = git(&self.top, ["rev-list", "--first-parent", &count, "--format=%H %s", &id, "--"])?;
        let commits = lines.lines().rev().filter_map(|line| line.split_once(' ')).filter(|(id, _)| *id != "commit");
        Ok(commits.map(|(id, subject)| Commit { id: id.to_owned(), subject: subject.to_owned() }).collect())
    }

    /// Fetches the files of `base`, so that a scratch clone can diff against it. A failure is reported by the run in
    /// that clone.
    pub fn fetch_base(&self, base: &str) {
        _ = base::merge_base(base, &self.top).and_then(|commit| clone::fetch_files(&self.top, &commit));
    }

    pub fn has_uncommitted_changes(&self) -> Result<bool, Failure> {
        Ok(!git(&self.top, ["--no-optional-locks", "status", "--porcelain", "--untracked-files=no"])?.is_empty())
    }
}

/// For each of the last commits, the files below `folder` that it changed, relative to `folder`.
pub fn changed_files(folder: &Path, commits: usize) -> Result<Vec<Vec<String>>, Failure> {
    let count = format!("--max-count={commits}");
    let options =
        ["--no-merges", "--no-renames", "--no-show-signature", "--relative", "--name-only", "-z", "--format=%x01"];
    let log = git(folder, [&["log", &count], &options[..], &["--", "."]].concat())?;
    let files = |commit: &str| commit.split(['\0', '\n']).filter(|path| !path.is_empty()).map(Into::into).collect();
    Ok(log.split('\u{1}').skip(1).map(files).collect())
}

/// The tracked files below `folder`, relative to it. Symbolic links are left out.
pub fn files(folder: &Path) -> Result<Vec<String>, Failure> {
    Ok(entries(folder)?.into_iter().filter(|(mode, ..)| mode.starts_with("100")).map(|(.., path)| path).collect())
}

/// The mode, the object and the path of each entry of the index.
fn entries(folder: &Path) -> Result<Vec<(String, String, String)>, Failure> {
    let entry = |line: &str| {
        let (fields, path) = line.split_once('\t')?;
        let mut fields = fields.split(' ').map(str::to_owned);
        Some((fields.next()?, fields.next()?, path.to_owned()))
    };
    Ok(git(folder, ["ls-files", "--stage", "-z"])?.split('\0').filter_map(entry).collect())
}

fn commit_named(name: &str, top: &Path) -> Option<String> {
    let id = git(top, ["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]);
    Some(id.ok()?.trim().to_owned())
}

fn git(folder: &Path, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<String, Failure> {
    Ok(exact_text::of_bytes(&output_of(folder, words, Stdio::null())?).into_owned())
}

fn output_with_input(
    folder: &Path,
    words: impl IntoIterator<Item = impl AsRef<OsStr>>,
    text: &str,
) -> Result<Vec<u8>, Failure> {
    let mut input = tempfile::tempfile().map_err(Failure::new)?;
    input.write_all(&exact_text::to_bytes(text)).and_then(|()| input.rewind()).map_err(Failure::new)?;
    output_of(folder, words, input.into())
}

fn output_of(
    folder: &Path,
    words: impl IntoIterator<Item = impl AsRef<OsStr>>,
    input: Stdio,
) -> Result<Vec<u8>, Failure> {
    let mut command = Command::new("git");
    command.args(words).current_dir(folder).stdin(input);
    for name in VARIABLES {
        command.env_remove(name);
    }
    let output = command.output().map_err(|error| Failure::new(format!("cannot start git: {error}; install it")))?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        return Err(Failure::new(format!("git failed in {}: {}", folder.display(), stderr.trim())));
    }
    Ok(output.stdout)
}
