//! A scratch clone that borrows the objects of the user's repository, which may be full, shallow, partial or a linked
//! work tree.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use ekstazi_base::{Error, exact_text};

use super::{entries, git, output_with_input};
use crate::os::exit::Failure;

const SUBMODULE: &str = "160000";
const NO_HOOKS: [&str; 2] = ["-c", "core.hooksPath=.git/none"];

/// Makes `target` a clone of `source` at this commit, with the submodules that `source` has checked out.
/// Untracked files stay, as in a developer's checkout, since builds and other tools keep their state in them.
pub fn check_out(source: &Path, target: &Path, commit: &str) -> Result<(), Failure> {
    if !target.join(".git").is_dir() {
        // Create the clone under a temporary name, so that an interrupted attempt is not mistaken for a clone.
        let part = target.with_extension("part");
        _ = (fs::remove_dir_all(&part), fs::remove_dir(target));
        make(source, &part)?;
        fs::rename(&part, target).map_err(Failure::new)?;
    }
    fetch_files(source, commit)?;
    // This lock remains only if git was killed.
    _ = fs::remove_file(target.join(".git/index.lock"));
    git(target, NO_HOOKS.into_iter().chain(["checkout", "--quiet", "--force", "--detach", commit, "--"]))?;
    for (_, id, path) in entries(target)?.into_iter().filter(|(mode, ..)| mode == SUBMODULE) {
        let path = exact_text::to_os(&path);
        if source.join(&path).join(".git").exists() {
            check_out(&source.join(&path), &target.join(&path), &id)?;
        }
    }
    Ok(())
}

/// Makes the user's repository fetch the files of a commit, if it is a partial clone. Only that repository has the
/// remote and the credentials.
pub fn fetch_files(source: &Path, commit: &str) -> Result<(), Failure> {
    let tree = format!("{commit}^{{tree}}");
    let objects = git(source, ["rev-list", "--objects", "--no-walk", "--missing=print", commit, "--"]);
    if objects.is_ok_and(|objects| !objects.lines().any(|line| line.starts_with('?'))) {
        return Ok(());
    }
    // Diffing against the empty tree makes git fetch all of the commit's files in one request.
    let nothing = git(source, ["hash-object", "-t", "tree", "--stdin"])?;
    git(source, ["diff-tree", "-r", "--shortstat", nothing.trim(), &tree]).map(drop).map_err(|failure| {
        let advice = "a partial clone needs its remote for them; connect to it, or use a full clone";
        Failure::new(format!("{failure}\ncannot get the files of commit {commit:.8}: {advice}"))
    })
}

/// Creates the clone by hand, because `git clone` would try to copy the objects of a shallow repository, and a partial
/// repository lacks some.
///
/// The clone gets no remote. A remote with the user's path would let a build reach their repository, and SourceLink
/// rejects it. The user's own remote URL may contain a password. Remote-tracking branches are copied, since formatters
/// compare with `origin/main`.
fn make(source: &Path, clone: &Path) -> Result<(), Failure> {
    fs::create_dir_all(clone).map_err(Error::file("create", clone))?;
    let is_sha256 = git(source, ["rev-parse", "--show-object-format"])?.trim() == "sha256";
    git(clone, ["init", "--quiet", "--template="].into_iter().chain(is_sha256.then_some("--object-format=sha256")))?;
    let (alternates, objects) = (clone.join(".git/objects/info/alternates"), git_path(source, "objects")?);
    fs::write(&alternates, objects.as_os_str().as_encoded_bytes()).map_err(Error::file("write", &alternates))?;
    let shallow = git_path(source, "shallow")?;
    if shallow.is_file() {
        fs::copy(&shallow, clone.join(".git/shallow")).map_err(Error::file("copy", &shallow))?;
    }
    let listing =
        git(source, ["for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/remotes", "refs/tags"])?;
    let refs: BTreeMap<&str, &str> = listing.lines().filter_map(|line| line.split_once(' ')).collect();
    let commands: String = refs.iter().map(|(name, id)| format!("create {name} {id}\n")).collect();
    output_with_input(clone, NO_HOOKS.into_iter().chain(["update-ref", "--stdin"]), &commands).map(drop)
}

/// The path of a file in the git directory, which a linked work tree shares with its main repository.
fn git_path(source: &Path, name: &str) -> Result<PathBuf, Failure> {
    Ok(source.join(exact_text::to_os(git(source, ["rev-parse", "--git-path", name])?.trim_end_matches(['\r', '\n']))))
}
