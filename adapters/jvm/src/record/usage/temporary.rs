//! The temporary folders of the tests' JVM, which libraries list to find their own leftovers or to gather entropy.

use std::env;
use std::path::{Path, PathBuf};

use ekstazi_base::normalised;
use ekstazi_core::trace::{Access, FileUse};

use crate::program::Role;
use crate::record::TestRun;

const PROPERTY: &str = "java.io.tmpdir";

pub(super) struct TemporaryFolders(Vec<PathBuf>);

impl TemporaryFolders {
    pub fn of(test_run: &TestRun) -> Self {
        let named = [&test_run.properties, &test_run.default_properties].map(|values| values.get(PROPERTY));
        let named = named.into_iter().flatten().map(|folder| normalised(&test_run.working_folder.join(folder)));
        // A build may name one of its own folders, such as `target`, in which a library can look for other things.
        let is_part_of_build = |folder: &Path| {
            let is_in_project = folder.starts_with(&test_run.working_folder);
            let mut own = test_run.classpath.iter().filter(|entry| entry.role == Role::Project).map(|it| &it.path);
            own.any(|path| path.parent() == Some(folder) || (is_in_project && path.starts_with(folder)))
        };
        Self(named.chain([env::temp_dir()]).filter(|folder| !is_part_of_build(folder)).collect())
    }

    /// Whether this is a listing of such a folder by a library or the JDK. The project's own code may well look there
    /// for what another program has left.
    pub fn are_listed_in_passing(&self, used: &FileUse, note: &str) -> bool {
        used.access == Access::List && note != "project" && self.0.contains(&used.path)
    }
}
