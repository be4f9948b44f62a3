//! A scratch clone with its store.

use std::path::{Path, PathBuf};
use std::{fs, io};

use ekstazi_base::{Error, exact_text};
use ekstazi_core::store::Store;
use walkdir::WalkDir;

use crate::git::{self, Repository};
use crate::os::exit::Failure;

pub struct Checkout {
    repository: Repository,
    folder: PathBuf,
    settings: Option<(PathBuf, Vec<u8>)>,
    /// The commit that it holds, and the edit on top.
    holds: Option<(String, Option<Edit>)>,
    /// Whether `--prepare` has succeeded on what it holds.
    pub(super) is_prepared: bool,
}

/// A path from the working folder, and the file's content.
type Edit = (String, Vec<u8>);

impl Checkout {
    pub(super) fn new(repository: &Repository, folder: PathBuf, settings: Option<(PathBuf, Vec<u8>)>) -> Self {
        Self { repository: repository.clone(), folder, settings, holds: None, is_prepared: false }
    }

    /// What the user's current folder is in their repository.
    pub fn working_folder(&self) -> PathBuf {
        self.top().join(&self.repository.inside).components().collect()
    }

    /// Gives it the files of a commit, with one of them replaced. Files that stay the same keep their times.
    pub fn hold(&mut self, commit: &str, edit: Option<Edit>) -> Result<(), Failure> {
        let wanted = (commit.to_owned(), edit);
        if self.holds.as_ref() == Some(&wanted) {
            return Ok(());
        }
        (self.holds, self.is_prepared) = (None, false);
        git::check_out(&self.repository.top, &self.top(), commit)?;
        let settings = self.settings.iter().map(|(path, bytes)| (self.top().join(path), bytes));
        let edit = wanted.1.iter().map(|(path, bytes)| (self.working_folder().join(exact_text::to_os(path)), bytes));
        for (path, bytes) in settings.chain(edit).filter(|(path, _)| path.parent().is_some_and(Path::is_dir)) {
            if fs::read(&path).ok().as_ref() != Some(bytes) {
                // A symbolic link might lead out of the clone.
                _ = path.is_symlink().then(|| fs::remove_file(&path));
                fs::write(&path, bytes).map_err(Error::file("write", &path))?;
            }
        }
        self.holds = Some(wanted);
        Ok(())
    }

    pub(super) fn store(&self) -> PathBuf {
        self.folder.join("store")
    }

    /// Copies the store to `copy`. If that is there already, a step was cut off, and what it recorded is undone.
    pub(super) fn mark_store(&self, copy: &Path) -> io::Result<()> {
        fs::create_dir_all(self.store())?;
        if copy.exists() {
            Store::at(self.store()).forget_unsaved();
            fs::remove_dir_all(self.store())?;
            return copy_folder(copy, &self.store());
        }
        let part = copy.with_extension("part");
        _ = fs::remove_dir_all(&part);
        copy_folder(&self.store(), &part)?;
        fs::rename(part, copy)
    }

    /// It has the name of the user's folder, after which some builds name the project.
    pub(super) fn top(&self) -> PathBuf {
        self.folder.join("clone").join(self.repository.top.file_name().unwrap_or("project".as_ref()))
    }
}

fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(target)?;
        } else {
            fs::copy(entry.path(), target)?;
        }
    }
    Ok(())
}
