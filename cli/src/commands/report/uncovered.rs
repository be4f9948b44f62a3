//! The changed lines that no test covers, from the build's own coverage reports.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ekstazi_base::{Error, modified, relative_to, text};
use walkdir::WalkDir;

use super::line_coverage::{self, Covered, LineCoverage};
use crate::analysis::table::Table;
use crate::git::Repository;
use crate::os::exit::Failure;
use crate::output::phrases::counted;

/// Gives `None` if there is no coverage report. `named` are the reports that the user gave, in place of those below `root`.
pub fn table(root: &Path, named: &[PathBuf], base: Option<&str>) -> Result<Option<Table>, Failure> {
    let read = |path: &Path| -> Result<(Option<SystemTime>, LineCoverage), Error> {
        let coverage = text::read(path).and_then(|it| line_coverage::parse(&it)).map_err(Error::file("read", path))?;
        Ok((modified(path), coverage))
    };
    let reports: Vec<_> = match named {
        [] => usual_reports(root).filter_map(|path| read(&path).ok()).collect(),
        _ => named.iter().map(|path| read(path)).collect::<Result<_, _>>().map_err(Failure::usage)?,
    };
    if reports.is_empty() {
        return Ok(None);
    }
    let repository = Repository::around(root)?;
    let is_measured = |path: &str| reports.iter().any(|(_, it)| lines_of(it, &repository.top.join(path)).is_some());
    let (base, changed) = repository.changed_lines(base, is_measured)?;
    let (mut rows, mut with_code, mut outdated) = (Vec::new(), 0, 0);
    for (file, lines) in &changed {
        // The numbers in a report that is older than the file may be those of other lines.
        let current = reports.iter().filter(|(time, _)| *time >= modified(file));
        let current = Vec::from_iter(current.filter_map(|(_, coverage)| lines_of(coverage, file)));
        outdated += usize::from(current.is_empty());
        for (number, code) in lines {
            let Some(covered) = current.iter().filter_map(|lines| lines.get(number)).max() else { continue };
            with_code += 1;
            if *covered != Covered::Fully {
                let lacks = if *covered == Covered::No { "the line" } else { "a branch" };
                rows.push(vec![relative_to(file, root), number.to_string(), lacks.to_owned(), code.clone()]);
            }
        }
    }
    let mut caption = format!("{} of {} with code since {base}", rows.len(), counted(with_code, "changed line"));
    if outdated > 0 {
        caption +=
            &format!("; {} left out, since the coverage was measured before the last edit", counted(outdated, "file"));
    }
    Ok(Some(Table { caption, columns: &["File", "#Line", "Not covered", "Code"], rows }))
}

fn usual_reports(root: &Path) -> impl Iterator<Item = PathBuf> {
    let is_searched = |name: &str| !name.starts_with('.') && !["node_modules", "deps", "incremental"].contains(&name);
    let entries = WalkDir::new(root)
        .into_iter()
        .filter_entry(move |it| it.depth() == 0 || is_searched(&it.file_name().to_string_lossy()));
    entries.flatten().map(|entry| entry.into_path()).filter(|path| line_coverage::is_usual_report(path))
}

/// A report names a file in full, or from a folder of sources. The longest name that fits wins.
fn lines_of<'a>(coverage: &'a LineCoverage, file: &Path) -> Option<&'a std::collections::BTreeMap<usize, Covered>> {
    let parts = Vec::from_iter(file.components());
    (0..parts.len()).find_map(|start| coverage.get(&PathBuf::from_iter(&parts[start..])))
}
