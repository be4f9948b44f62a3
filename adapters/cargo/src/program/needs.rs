//! The code that a program's tests depended on when they were last chosen.
//!
//! The linker shim guesses from it whether any test will run. A wrong guess costs only time, since the core chooses later.

use std::fs;
use std::path::{Path, PathBuf};

use ekstazi_base::envelope::Format;
use ekstazi_base::{Checksum, Hasher, modified};
use ekstazi_core::model::Key;
use serde::{Deserialize, Serialize};

use super::code_map::Checksums;
use super::current::{CurrentCode, checksum_in};

const FORMAT: Format = Format::new(*b"EKZ\0need", 1);

#[derive(Serialize, Deserialize)]
pub struct Needs {
    keys: Vec<Key>,
    /// Of those keys' checksums, and of the list of tests.
    checksum: Checksum,
}

impl Needs {
    /// Notes the keys that the core has asked `code` for, and those that new passes have `used`.
    pub fn note(program: &Path, code: &CurrentCode, used: &[Key]) {
        let path = path_for(program);
        if !used.is_empty() || modified(&path) <= modified(program) {
            let keys = code.needed(used);
            match code.own.as_ref().and_then(|own| together(&keys, own)) {
                Some(checksum) => _ = FORMAT.write(&path, &Self { keys, checksum }),
                None => Self::forget(program),
            }
        }
    }

    /// For a program with a test that will run whatever changes.
    pub fn forget(program: &Path) {
        _ = fs::remove_file(path_for(program));
    }

    pub fn read(program: &Path) -> Option<Self> {
        FORMAT.read(&path_for(program)).ok()?
    }

    /// Whether a program with these checksums has the same tests, and the same code for them.
    pub fn are_met_by(&self, checksums: &Checksums) -> bool {
        together(&self.keys, checksums) == Some(self.checksum)
    }
}

fn path_for(program: &Path) -> PathBuf {
    program.with_extension("needs")
}

fn together(keys: &[Key], checksums: &Checksums) -> Option<Checksum> {
    let mut all = Hasher::new("needs");
    for key in keys {
        all.checksum(checksum_in(checksums, key.kind, &key.name)?);
    }
    Some(all.checksum(checksums.tests.unwrap_or(Checksum::ABSENT)).finish())
}
