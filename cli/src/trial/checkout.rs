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
    /// The commit that is checked out, and the edit on top of it.
    current: Option<(String, Option<Edit>)>,
    /// Whether `--prepare` has succeeded on the current files.
    pub(super) is_prepared: bool,
}

/// A path from the working folder, and the file's content.
type Edit = (String, Vec<u8>);

impl Checkout {
    pub(super) fn new(repository: &Repository, folder: PathBuf, settings: Option<(PathBuf, Vec<u8>)>) -> Self {
        Self { repository: repository.clone(), folder, settings, current: None, is_prepared: false }
    }

    /// The folder in the clone that corresponds to the user's current folder.
    pub fn working_folder(&self) -> PathBuf {
        self.top().join(&self.repository.inside).components().collect()
    }

    /// Checks out a commit, and applies the edit if there is one. Unchanged files keep their modification times.
    pub fn switch_to(&mut self, commit: &str, edit: Option<Edit>) -> Result<(), Failure> {
        let wanted = (commit.to_owned(), edit);
        if self.current.as_ref() == Some(&wanted) {
            return Ok(());
        }
        (self.current, self.is_prepared) = (None, false);
        git::check_out(&self.repository.top, &self.top(), commit)?;
        let settings = self.settings.iter().map(|(path, bytes)| (self.top().join(path), bytes));
        let edit = wanted.1.iter().map(|(path, bytes)| (self.working_folder().join(exact_text::to_os(path)), bytes));
        for (path, bytes) in settings.chain(edit).filter(|(path, _)| path.parent().is_some_and(Path::is_dir)) {
            if fs::read(&path).ok().as_ref() != Some(bytes) {
                // A symbolic link might lead out of the clone.
                if path.is_symlink() {
                    _ = fs::remove_file(&path);
                }
                fs::write(&path, bytes).map_err(Error::file("write", &path))?;
            }
        }
        self.current = Some(wanted);
        Ok(())
    }

    pub(super) fn store(&self) -> PathBuf {
        self.folder.join("store")
    }

    /// Backs up the store to `copy`. If the backup already exists, a step was interrupted, and the store is restored
    /// from it.
    pub(super) fn back_up_store(&self, copy: &Path) -> io::Result<()> {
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

    /// The clone's top folder. It has the same name as the user's, since some builds name the project after it.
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
