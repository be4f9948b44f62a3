//! Tests and their scripts may name `target/debug/app`, and must find this build's program there and not a stale one.
//!
//! So while a run lasts, each such file is set aside for a link to ours.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use walkdir::WalkDir;

use crate::profile;

// These stand in our own target folder, so that the next run can clear up after one that was killed.
const LOCK: &str = "runs.lock";
/// Holds an empty file for each link.
const LENT: &str = "lent";
/// Holds the user's own files.
const ASIDE: &str = "aside";

/// Every run of one project shares this lock, and only one that is alone tidies up.
static HELD: Mutex<Option<File>> = Mutex::new(None);

/// Removes the programs of earlier commands. Cargo links anew those that this command builds or finds fresh.
pub fn begin(own: &Path) -> io::Result<()> {
    let lock = File::create(own.join(LOCK))?;
    if lock.try_lock().is_ok() {
        take_back(own)?;
        let folders = WalkDir::new(own).min_depth(1).max_depth(2).into_iter().flatten();
        let profiles = folders.filter(|folder| profile::is_profile(folder.path()));
        profiles.flat_map(|folder| profile::linked_products(folder.path())).try_for_each(fs::remove_file)?;
        lock.unlock()?;
    }
    lock.lock_shared()?;
    *HELD.lock().unwrap_or_else(PoisonError::into_inner) = Some(lock);
    Ok(())
}

/// Lends the products of the profile that `program`, a test program or a library, was built in.
pub fn lend(own: &Path, program: &Path) -> io::Result<()> {
    for product in profile::around(program).map(profile::products).unwrap_or_default() {
        let (Ok(name), Some(plain)) = (product.strip_prefix(own), own.parent()) else { continue };
        let [mark, aside, place] = [&own.join(LENT), &own.join(ASIDE), plain].map(|folder| folder.join(name));
        // Of several runners, the one that makes the mark makes the link.
        if cfg!(not(unix)) || mark.exists() || with_folder(&mark).and_then(File::create_new).is_err() {
            continue;
        }
        if with_folder(&place)?.symlink_metadata().is_ok() {
            fs::rename(&place, with_folder(&aside)?)?;
        }
        #[cfg(unix)]
        std::os::unix::fs::symlink(&product, &place)?;
    }
    Ok(())
}

/// Puts back what was set aside, unless another run still needs the links.
pub fn end(own: &Path) -> io::Result<()> {
    let Some(lock) = HELD.lock().unwrap_or_else(PoisonError::into_inner).take() else { return Ok(()) };
    lock.unlock()?;
    if lock.try_lock().is_ok() { take_back(own) } else { Ok(()) }
}

fn take_back(own: &Path) -> io::Result<()> {
    let (lent, plain) = (own.join(LENT), own.parent().unwrap_or(own));
    for mark in WalkDir::new(&lent).min_depth(1).contents_first(true).into_iter().flatten() {
        let name = mark.path().strip_prefix(&lent).unwrap_or(mark.path());
        let (aside, place) = (own.join(ASIDE).join(name), plain.join(name));
        if mark.file_type().is_dir() {
            // Only a folder that we made is empty now.
            _ = fs::remove_dir(place);
            fs::remove_dir(mark.path())?;
            continue;
        }
        // A build in the meantime has replaced the link with something newer than what was set aside.
        if fs::read_link(&place).is_ok_and(|target| target.ends_with(Path::new("ekstazi").join(name))) {
            fs::remove_file(&place)?;
        }
        if aside.exists() {
            if place.symlink_metadata().is_ok() {
                fs::remove_file(aside)?
            } else {
                fs::rename(aside, with_folder(&place)?)?
            }
        }
        fs::remove_file(mark.path())?;
    }
    Ok(())
}

fn with_folder(path: &Path) -> io::Result<&Path> {
    path.parent().map_or(Ok(()), fs::create_dir_all).map(|()| path)
}
