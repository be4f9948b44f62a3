//! The cache of built hooks, which all runs share.
//!
//! A killed process, a full disk or a clean-up tool may leave a folder in any state, so each is verified before use.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{io, iter};

use ekstazi_base::{Checksum, Error, file_lock, user_cache};

use crate::hook_progress::{self, Work};

/// The file that lists the checksum and the name of each built file.
const MANIFEST: &str = "built.txt";

/// Stored in place of a self-test's first failure, which may have come from Ctrl-C or a full disk.
const FIRST_FAILURE: &str = "?";

/// The cache folder with this name. The name must change whenever anything that the hooks are built from changes.
pub fn folder(name: &str) -> Result<PathBuf, Error> {
    Ok(user_cache()?.join("hooks").join(name))
}

/// Whether a file lies in the cache.
pub fn holds(file: &Path) -> bool {
    let cache = folder("").ok().and_then(|it| it.canonicalize().ok());
    cache.zip(file.canonicalize().ok()).is_some_and(|(cache, file)| file.starts_with(cache))
}

/// Whether every file that was built for the folder is still there and unchanged.
pub fn is_whole(folder: &Path) -> bool {
    fs::read_to_string(folder.join(MANIFEST)).is_ok_and(|manifest| {
        let names = manifest.lines().filter_map(|line| Some(line.split_once(' ')?.1));
        manifest_of(folder, names).is_ok_and(|now| now == manifest)
    })
}

/// Builds the hooks, unless the folder is intact. `build` fills an empty folder, whose files are then moved into
/// `folder`.
pub fn ensure<E: From<Error>>(folder: &Path, build: impl FnOnce(&Path) -> Result<(), E>) -> Result<(), E> {
    if is_whole(folder) {
        return Ok(());
    }
    let _held = lock(&folder.join(MANIFEST))?;
    if is_whole(folder) {
        return Ok(());
    }
    let draft = empty(folder.join("draft"))?;
    hook_progress::during(Work::Build, folder, || build(&draft))?;
    let install = || -> io::Result<()> {
        let files = fs::read_dir(&draft)?.flatten().filter(|entry| entry.path().is_file());
        let names: Vec<String> = files.map(|file| file.file_name().to_string_lossy().into_owned()).collect();
        fs::write(draft.join(MANIFEST), manifest_of(&draft, names.iter().map(String::as_str))?)?;
        for name in names.iter().map(String::as_str).chain([MANIFEST]) {
            fs::rename(draft.join(name), folder.join(name))?;
        }
        fs::remove_dir_all(&draft)
    };
    Ok(install().map_err(Error::file("write in", folder))?)
}

/// Runs the hooks' self-test, or reads its cached result from `file`. Returns the failure's text, which is empty after
/// a pass.
///
/// A pass is cached at once, and a failure when it happens for the second time. `retry` ignores a cached failure.
/// `test` gets an empty folder.
pub fn cached_self_test<E: From<Error>>(
    file: &Path,
    retry: bool,
    test: impl FnOnce(&Path) -> Result<String, E>,
) -> Result<String, E> {
    let earlier = || fs::read_to_string(file).ok();
    let known = || earlier().filter(|failure| failure.is_empty() || (!retry && failure != FIRST_FAILURE));
    if let Some(failure) = known() {
        return Ok(failure);
    }
    let _held = lock(file)?;
    if let Some(failure) = known() {
        return Ok(failure);
    }
    let scratch = empty(file.with_extension("scratch"))?;
    let failure = hook_progress::during(Work::SelfTest, file.parent().unwrap_or(file), || test(&scratch))?;
    let draft = scratch.join("verdict");
    let kept = if failure.is_empty() || earlier().is_some() { &failure } else { FIRST_FAILURE };
    fs::write(&draft, kept).and_then(|()| fs::rename(&draft, file)).map_err(Error::file("write", file))?;
    _ = fs::remove_dir_all(scratch);
    Ok(failure)
}

/// The text of the manifest. Its last line, `end`, shows that it was not truncated.
fn manifest_of<'n>(folder: &Path, names: impl Iterator<Item = &'n str>) -> io::Result<String> {
    let line = |name| Ok(format!("{} {name}\n", Checksum::of_reader(File::open(folder.join(name))?)?));
    names.map(line).chain(iter::once(Ok("end\n".to_owned()))).collect()
}

fn lock(guarded: &Path) -> Result<File, Error> {
    let path = guarded.with_extension("lock");
    fs::create_dir_all(path.parent().unwrap_or(&path)).map_err(Error::file("lock", &path))?;
    file_lock::hold(&path)
}

/// Empties or creates a folder. Callers use fixed names, so that killed runs do not pile up such folders.
fn empty(folder: PathBuf) -> Result<PathBuf, Error> {
    _ = fs::remove_dir_all(&folder);
    fs::create_dir(&folder).map_err(Error::file("create", &folder))?;
    Ok(folder)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn a_file_that_is_cut_or_gone_is_built_again() {
        let (cache, builds) = (tempfile::tempdir().unwrap(), Cell::new(0));
        let ensured = || {
            let build = |draft: &Path| {
                builds.set(builds.get() + 1);
                fs::write(draft.join("a hook"), "whole").map_err(Error::file("write", draft))
            };
            ensure(cache.path(), build).unwrap();
            (builds.get(), fs::read_to_string(cache.path().join("a hook")).unwrap())
        };
        assert_eq!([ensured(), ensured()], [(1, "whole".into()), (1, "whole".into())]);
        for (name, count) in [("a hook", 2), (MANIFEST, 3)] {
            fs::write(cache.path().join(name), "").unwrap();
            assert_eq!(ensured(), (count, "whole".into()));
        }
        fs::remove_file(cache.path().join("a hook")).unwrap();
        assert_eq!(ensured().0, 4);
    }

    #[test]
    fn only_a_second_failure_is_remembered() {
        let cache = tempfile::tempdir().unwrap();
        let ask = |(retry, result): (bool, &str)| {
            cached_self_test::<Error>(&cache.path().join("verdict.txt"), retry, |_| Ok(result.into())).unwrap()
        };
        let asked = [(false, "first"), (false, "second"), (false, ""), (true, ""), (true, "late")];
        assert_eq!(asked.map(ask), ["first", "second", "second", "", ""]);
    }
}
