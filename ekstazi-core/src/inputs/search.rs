//! Finds the files that a pattern matches.

use std::io;
use std::path::{Path, PathBuf};

use ekstazi_base::exact_text;
use walkdir::{DirEntry, WalkDir};

use super::disk::{Disk, metadata};
use crate::config::{Form, PathPatterns};

/// Tools put this file into folders that contain only caches or build output.
const CACHE_TAG: &str = "CACHEDIR.TAG";

impl Disk {
    /// The names of all files that match, or `None` if a folder cannot be read.
    pub fn names_matching(&self, patterns: &PathPatterns) -> Option<Vec<String>> {
        let forms = patterns.entries().iter().flat_map(|pattern| &pattern.forms);
        let mut names: Vec<String> = forms.flat_map(|form| self.search(form)).collect::<Option<_>>()?;
        let mut seen = rustc_hash::FxHashSet::default();
        names.retain(|name| seen.insert(name.clone()));
        Some(names)
    }

    /// The name of each file that one form of a pattern matches, and `None` for each folder that cannot be read.
    ///
    /// A search of the whole project skips build output, links and unreadable folders, since the user did not name
    /// them.
    pub fn search<'a>(&'a self, form: &'a Form) -> impl Iterator<Item = Option<String>> + 'a {
        let (start, depth) = (form.start(), form.depth());
        let folder = self.names.path(&if start == "~" { "~/".to_owned() } else { start.clone() });
        let is_absent = matches!(metadata(&folder), Ok(None));
        let walk = WalkDir::new(&folder).follow_links(!form.searches_project).sort_by_file_name();
        let name_of = move |entry: &DirEntry| {
            let inside = entry.path().strip_prefix(&folder).unwrap_or(entry.path());
            exact_text::slashed(&Path::new(&start).join(inside).components().collect::<PathBuf>())
        };
        let name_in_walk = name_of.clone();
        let may_hold_a_match = move |entry: &DirEntry| {
            entry.depth() == 0
                || !(entry.file_name() == ".git"
                    || self.is_exempt(entry.path())
                    || (depth == Some(entry.depth()) && !form.matches(&name_in_walk(entry)))
                    || (form.searches_project && entry.file_type().is_dir() && self.holds_output(entry.path())))
        };
        let entries = walk.into_iter().filter_entry(may_hold_a_match).take_while(move |_| !is_absent);
        entries.filter_map(move |entry| match entry {
            Ok(entry) => {
                let name = name_of(&entry);
                (form.matches(&name) && entry.path().is_file()).then_some(Some(name))
            }
            // Dangling links are not files, and a link to an ancestor leads only to files that are listed already.
            Err(error) if error.io_error().is_none_or(|cause| cause.kind() == io::ErrorKind::NotFound) => None,
            Err(_) => (!form.searches_project).then_some(None),
        })
    }

    fn holds_output(&self, folder: &Path) -> bool {
        (self.is_output)(folder) || folder.join(CACHE_TAG).exists()
    }
}
