//! The entries of a classpath, and the names by which records know them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// A folder or a jar that classes and resources come from.
#[derive(Clone, Debug)]
pub struct ClasspathEntry {
    /// Its current path, which need not exist.
    pub path: PathBuf,
    /// A name with no path and no version in it, such as `org.slf4j:slf4j-api`.
    pub name: String,
    /// How closely it is tracked.
    pub role: Role,
}

impl ClasspathEntry {
    /// The path as the build gives it, and also its canonical form if that differs, since class loaders report that
    /// one.
    pub(crate) fn spellings(&self) -> impl Iterator<Item = PathBuf> {
        let resolved = dunce::canonicalize(&self.path).ok().filter(|resolved| *resolved != self.path);
        std::iter::once(self.path.clone()).chain(resolved)
    }
}

/// How closely a classpath entry is tracked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The user's own code, tracked by method and by resource.
    Project,
    /// A released library, tracked as a whole by its bytes.
    Library,
    /// A library that is rebuilt under one version, tracked as a whole by its smart checksum.
    Snapshot,
}

/// A file's name without its extension and its version, as `h2` for `h2-2.3.232.jar`.
pub(crate) fn unversioned(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let version =
        stem.match_indices('-').find(|(at, _)| stem[at + 1..].starts_with(|next: char| next.is_ascii_digit()));
    stem[..version.map_or(stem.len(), |(at, _)| at)].to_owned()
}

/// Appends `'` to each name until it differs from all before it.
pub(crate) fn make_distinct<'a>(names: impl IntoIterator<Item = &'a mut String>) {
    let mut taken = BTreeSet::new();
    for name in names {
        while !taken.insert(name.clone()) {
            name.push('\'');
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_name_gets_as_many_marks_as_it_needs() {
        let mut names = ["a", "b", "a", "a"].map(String::from);
        make_distinct(&mut names);
        assert_eq!(names, ["a", "b", "a'", "a''"]);
    }
}
