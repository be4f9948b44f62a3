//! What `ekstazi init` adds to a build: `ekstazi.targets`, and a line that imports it in each `Directory.Build.targets`
//! that needs one.

mod importer;
mod layout;

use std::collections::BTreeSet;
use std::path::Path;

use ekstazi_adapter::FilePatch;

use self::importer::Importer;
use self::layout::Layout;
use crate::error::Error;
use crate::toolchain::{Hooks, Installation, hooks};

pub fn file_patches(root: &Path) -> Result<Vec<FilePatch>, Error> {
    let Layout { top, projects, .. } = Layout::of(root)?;
    let mut patches = vec![FilePatch::file(top.join(Hooks::TARGETS), hooks::TARGETS.replace('\r', ""))];
    patches.extend(Importer::of(&top, &top)?.patch()?);
    let mut seen = BTreeSet::new();
    for project in &projects {
        // MSBuild reads only the nearest file, which may or may not import the next.
        for folder in project.ancestors().skip(1).take_while(|folder| *folder != top) {
            if !seen.insert(folder) {
                break;
            }
            let importer = Importer::of(folder, &top)?;
            if importer.hides_those_above() {
                patches.extend(importer.patch()?);
                break;
            }
        }
    }
    Ok(patches)
}

/// Builds the hooks now, and returns a warning for anything that would keep plain `dotnet test` from selecting.
pub fn prepare_hooks(root: &Path) -> Result<Vec<String>, Error> {
    let out_of_reach = Layout::of(root)?.outside_projects.into_iter().map(|project| {
        format!("{} is outside the repository, so only `ekstazi run` selects its tests", project.display())
    });
    let failure = Installation::of("dotnet".as_ref()).and_then(|installation| Hooks::of(&installation)).err();
    Ok(out_of_reach.chain(failure.map(|error| format!("{error}; on this machine every test runs"))).collect())
}

#[cfg(test)]
mod tests;
