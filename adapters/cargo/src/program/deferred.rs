//! A test program whose link is deferred, since none of its tests is likely to run.
//!
//! A placeholder stands at the program's path: a shell script with the program's checksums appended. Whoever starts it gets
//! the program, linked on the spot. A folder beside it keeps hard links to the objects, which the compiler is about to delete.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ekstazi_base::envelope::Format;
use ekstazi_base::modified;
use serde::Serialize;
use serde::de::DeserializeOwned;
use walkdir::WalkDir;

use crate::{Error, os};

const FORMAT: Format = Format::new(*b"EKZ\0defr", 1);
const EXTENSION: &str = "deferred";
const COMMAND: &str = "command";
const FIRST_LINE: &[u8] = b"#!/bin/sh\n";

/// The first argument with which a placeholder starts the linker shim. Its own path and arguments follow.
pub const START: &str = "--ekstazi-start";

/// Whether a placeholder stands at this path.
pub fn is_placeholder(program: &Path) -> bool {
    let mut start = [0; FIRST_LINE.len()];
    File::open(program).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == FIRST_LINE
}

/// The folder with the objects of a deferred link.
pub fn folder_of(program: &Path) -> PathBuf {
    program.with_extension(EXTENSION)
}

/// Keeps other processes from linking this program. Cargo's own lock ends before the tests start.
pub fn lock(program: &Path) -> Result<File, Error> {
    let path = program.with_extension("lock");
    File::create(&path).and_then(|file| file.lock().map(|()| file)).map_err(Error::file("lock", &path))
}

/// Keeps the `inputs` and the linker's `command`, and writes the placeholder with the code map's `trailer`.
pub fn put_off(
    program: &Path,
    inputs: &[PathBuf],
    command: &impl Serialize,
    linker_shim: &Path,
    trailer: &[u8],
) -> io::Result<()> {
    let folder = folder_of(program);
    fs::create_dir(&folder)?;
    for input in inputs {
        fs::hard_link(input, folder.join(input.file_name().unwrap_or_default()))?;
    }
    fs::write(folder.join(COMMAND), FORMAT.encode(command)?)?;
    let shim = shlex::bytes::try_quote(linker_shim.as_os_str().as_encoded_bytes()).map_err(io::Error::other)?;
    let rest = format!(" {START} \"$0\" \"$@\"\n");
    os::write_program(program, &[FIRST_LINE, b"exec ", &shim, rest.as_bytes(), trailer].concat())
}

/// Replaces a placeholder with what `link` writes, unless another process has done so. `link` gets the kept command and
/// the path to write to, and returns whether it succeeded.
///
/// After a failure there is no program, so that cargo builds it again.
pub fn carry_out<C: DeserializeOwned>(
    program: &Path,
    link: impl FnOnce(C, &Path) -> Result<bool, Error>,
) -> Result<bool, Error> {
    let _lock = lock(program)?;
    if !is_placeholder(program) {
        return Ok(program.exists());
    }
    let folder = folder_of(program);
    let replace = || {
        let missing = || Error::file("read", &folder)(io::ErrorKind::NotFound.into());
        let (command, draft) = (FORMAT.read(&folder.join(COMMAND))?.ok_or_else(missing)?, folder.join("program"));
        if !link(command, &draft)? {
            return Ok(false);
        }
        // By a later time, cargo would take the program for newer than a library that was rebuilt meanwhile.
        let backdate = |time| File::open(&draft)?.set_modified(time);
        modified(program).map_or(Ok(()), backdate).map_err(Error::file("write", &draft))?;
        fs::rename(&draft, program).map_err(Error::file("write", program)).map(|()| true)
    };
    let linked = replace();
    discard(program);
    linked
}

/// Removes a program's placeholder and its objects, if it has them.
pub fn discard(program: &Path) {
    if is_placeholder(program) {
        _ = fs::remove_file(program);
    }
    _ = fs::remove_dir_all(folder_of(program));
}

/// The programs in cargo's `build` folder whose links are deferred.
pub fn all_in(build: &Path) -> Vec<PathBuf> {
    let folders =
        WalkDir::new(build).into_iter().filter_entry(|it| it.file_type().is_dir() && it.file_name() != "incremental");
    let is_ours = |path: &PathBuf| path.extension() == Some(EXTENSION.as_ref()) && path.join(COMMAND).is_file();
    folders.flatten().map(walkdir::DirEntry::into_path).filter(is_ours).map(|it| it.with_extension("")).collect()
}
