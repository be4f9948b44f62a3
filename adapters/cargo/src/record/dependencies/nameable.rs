//! The keys for the variables that a test can name, which count once a library has walked over the environment.
//!
//! The libraries of a program and each file have a key of their own, since many tests share those.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use ekstazi_core::inputs::{Author, NameableVariables};
use ekstazi_core::model::{Key, Kind};
use ekstazi_core::run::{KeyId, TestResults};
use rustc_hash::FxHashMap;

use crate::program::code_map::{Function, LibraryLiterals};

#[derive(Default)]
pub struct NameableKeys {
    /// By the path of the program.
    libraries: FxHashMap<PathBuf, KeyId>,
    files: FxHashMap<PathBuf, KeyId>,
}

impl NameableKeys {
    /// The keys for what a program's libraries and these functions of it can name.
    pub fn of_code<'f>(
        &mut self,
        program: &Path,
        libraries: &LibraryLiterals,
        functions: impl Iterator<Item = &'f Function>,
        results: &mut TestResults,
    ) -> [KeyId; 2] {
        let of_libraries = *self.libraries.entry(program.to_owned()).or_insert_with(|| {
            let of_walkers = libraries.of_walkers.iter().map(|text| (text, Author::Walker));
            results.id(of_literals(of_walkers.chain(libraries.of_others.iter().map(|text| (text, Author::Library)))))
        });
        let own = functions.flat_map(|function| &function.literals).map(|text| (text, Author::Project));
        [of_libraries, results.id(of_literals(own))]
    }

    /// The key for what a file, with this `name` in keys, can name. One that is gone may name any variable.
    pub fn of_file(&mut self, path: &Path, name: &str, results: &mut TestResults) -> KeyId {
        *self.files.entry(path.to_owned()).or_insert_with(|| {
            let Some(Ok(content)) = path.is_file().then(|| fs::read(path)) else { return results.id(all_variables()) };
            let mut nameable = NameableVariables::default();
            nameable.add_file(name, &content, Author::Project);
            results.id(key(nameable))
        })
    }
}

/// The key for the whole environment.
pub fn all_variables() -> Key {
    Key::new(Kind::Variables, "")
}

fn of_literals<'t>(literals: impl Iterator<Item = (&'t String, Author)>) -> Key {
    let mut nameable = NameableVariables::default();
    for (text, author) in literals {
        nameable.add_literal(text, author);
    }
    key(nameable)
}

fn key(mut nameable: NameableVariables) -> Key {
    let variables = env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    nameable.add_values(&[&variables.collect::<BTreeMap<_, _>>()]);
    Key::new(Kind::Variables, nameable.group())
}
