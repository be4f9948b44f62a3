//! Writes the files that options such as `--json` and `--junit` name.

use std::path::Path;
use std::{fs, io};

use ekstazi_base::Error;

use super::console::{Console, NEUTRAL};
use crate::os::exit::Failure;

/// Rejects an unusable path before the build starts, so that the user does not find out only afterwards.
pub fn check(option: &str, file: &Path) -> Result<(), Failure> {
    if file.is_dir() {
        return Err(Failure::usage(format!("{} is a folder; give {option} the name of a file", file.display())));
    }
    match file.ancestors().skip(1).find(|folder| folder.exists()) {
        Some(folder) if !folder.is_dir() => {
            Err(Failure::usage(format!("{} is not a folder; give {option} another path", folder.display())))
        }
        _ => Ok(()),
    }
}

/// Writes the file. Its folder is created only now, because the build may have started by deleting it.
pub fn write(file: &Path, bytes: io::Result<Vec<u8>>) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(file, bytes?)
}

/// Writes the result of a command, and says so.
pub fn save(file: &Path, text: io::Result<String>, console: Console) -> Result<(), Failure> {
    write(file, text.map(String::into_bytes)).map_err(Error::file("write", file))?;
    console.status(NEUTRAL, "Wrote", &file.display().to_string());
    Ok(())
}
