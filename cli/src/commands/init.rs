//! `ekstazi init`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ekstazi_adapter::{Adapter, FilePatch};
use ekstazi_base::Error;
use similar::TextDiff;

use crate::os::exit::{Exit, Failure};
use crate::output::console::{GOOD, NEUTRAL, print_lines};
use crate::project::{adapters, root};
use crate::session::context::Context;

/// A file before and after. `None` stands for no file.
struct Change {
    path: PathBuf,
    old: Option<Vec<u8>>,
    new: Option<Vec<u8>>,
}

pub fn execute(remove: bool, context: &Context) -> Result<Exit, Failure> {
    let (console, builds) = (context.console, root::builds_around_or_below(&context.folder));
    if builds.is_empty() {
        let (folder, tools) = (context.folder.display(), adapters::names());
        return Err(Failure::usage(format!("{folder} contains no project of a supported build tool ({tools})")));
    }
    let mut exit = Exit::SUCCESS;
    for (adapter, root) in builds {
        let build = format!("{} in {}", adapter.name(), root.display());
        match set_up(adapter, &root, remove, context) {
            Ok(changed) => match (remove, changed) {
                (false, true) => console.status(
                    GOOD,
                    "Set up",
                    &format!("{build}: its usual test command now skips unaffected tests"),
                ),
                (false, false) => console.status(NEUTRAL, "Unchanged", &format!("{build} is already set up")),
                (true, true) => console.status(GOOD, "Removed", &format!("the set-up of {build}")),
                (true, false) => console.status(NEUTRAL, "Unchanged", &format!("{build} was not set up")),
            },
            Err(failure) => {
                console.error(&format!("cannot change the set-up of {build}: {}", failure.message));
                exit = Exit::FAILURE;
            }
        }
    }
    if !remove && which::which("ekstazi").is_err() {
        console.warn("`ekstazi` is not on PATH; until you add it, the build runs every test");
    }
    Ok(exit)
}

/// Installs or removes one build's file patches, and returns whether a file changed. Nothing is written unless every
/// patch applies.
fn set_up(adapter: &dyn Adapter, root: &Path, remove: bool, context: &Context) -> Result<bool, Failure> {
    let patches = adapter.file_patches(root).map_err(Failure::new)?;
    let mut changes = patches.iter().map(|patch| Change::of(patch, remove)).collect::<Result<Vec<_>, _>>()?;
    changes.retain(|change| change.old != change.new);
    if remove {
        // Undo in reverse order: a later patch may refer to an earlier patch's file, and the build must work at every
        // step.
        changes.reverse();
        adapter.uninstall(root).map_err(Failure::new)?;
    } else {
        for caveat in adapter.install(root).map_err(Failure::new)? {
            context.console.warn(&caveat);
        }
    }
    for change in &changes {
        change.apply(root).map_err(Error::file("write", &change.path))?;
        print_lines(&change.diff(&context.folder))?;
    }
    Ok(!changes.is_empty())
}

impl Change {
    fn of(patch: &FilePatch, remove: bool) -> Result<Self, Error> {
        let old = match fs::read(&patch.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            other => Some(other.map_err(Error::file("read", &patch.path))?),
        };
        let new = match (remove, old.as_deref()) {
            (false, old) => Some(patch.added_to(old)?),
            (true, Some(old)) => patch.taken_from(old)?,
            (true, None) => None,
        };
        Ok(Self { path: patch.path.clone(), old, new })
    }

    fn apply(&self, root: &Path) -> io::Result<()> {
        match (&self.old, &self.new) {
            (_, None) => {
                fs::remove_file(&self.path)?;
                let folders = self.path.ancestors().skip(1).take_while(|it| it.starts_with(root) && *it != root);
                // This stops at the first folder that is not empty.
                _ = { folders }.try_for_each(fs::remove_dir);
                Ok(())
            }
            (None, Some(new)) => {
                fs::create_dir_all(self.path.parent().unwrap_or(root))?;
                fs::write(&self.path, new)
            }
            // Replace the user's file atomically, keeping its permissions and any symbolic link to it.
            (Some(_), Some(new)) => {
                let path = fs::canonicalize(&self.path)?;
                let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(root))?;
                draft.write_all(new)?;
                draft.as_file().set_permissions(fs::metadata(&path)?.permissions())?;
                draft.persist(path).map(drop).map_err(|error| error.error)
            }
        }
    }

    /// A unified diff without context lines, since a build file may contain a secret.
    fn diff(&self, folder: &Path) -> Vec<String> {
        let name = self.path.strip_prefix(folder).unwrap_or(&self.path).to_string_lossy();
        let side = |bytes: &Option<Vec<u8>>| {
            let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
            let lines: String = text.lines().map(|line| line.replace('\t', "    ") + "\n").collect();
            (if bytes.is_some() { &name } else { "/dev/null" }, lines)
        };
        let ((old_name, old), (new_name, new)) = (side(&self.old), side(&self.new));
        let diff = TextDiff::from_lines(&old, &new);
        diff.unified_diff().context_radius(0).header(old_name, new_name).to_string().lines().map(Into::into).collect()
    }
}
