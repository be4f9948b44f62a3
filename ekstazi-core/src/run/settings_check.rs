//! Warns of settings that are valid but have no effect. They are not errors, since the file or the test may be added
//! later.

use std::path::Path;

use crate::config::{PathPattern, PathPatterns, Reading, Settings, Unmatched};
use crate::inputs::Disk;
use crate::model::ScopeReport;
use crate::project::Project;

/// A warning for each such setting. The tests in `reports` count as known, besides those in the store.
pub fn warnings(project: &Project, reports: &[ScopeReport]) -> Vec<String> {
    let settings = &project.settings;
    let mut warnings = of_paths(project);
    let tests = || reports.iter().map(ScopeReport::names).chain(project.store.tests(None));
    let unknown = Unmatched::among(settings, tests()).unknown;
    let starts = settings.rc.excludes_without_match(tests());
    if (!unknown.is_empty() || !starts.is_empty()) && tests().next().is_some() {
        for (key, patterns) in settings.test_patterns() {
            for text in patterns.texts().iter().filter(|text| unknown.contains(*text)) {
                let effect = if key == Settings::INPUTS_TESTS { ", so every test depends on those inputs" } else { "" };
                let cure = "check it against the names that `ekstazi -v select` shows";
                warnings.push(about(key, text, &format!("matches no test that has been seen here{effect}\n{cure}")));
            }
        }
        for start in starts {
            let (file, cure) = (Settings::RC_FILE, "write the start of a test's full name, with no wildcard");
            warnings.push(format!(
                "{file}: `{start}` in selection.excludes matches no test that has been seen here\n{cure}"
            ));
        }
    }
    for text in settings.inputs.iter().flat_map(|table| table.stands_for.texts()) {
        let is_path = text.strip_prefix("process:").is_some_and(|program| program.contains('/'));
        if is_path || !["process:", "server:", "system:", "*", "{"].iter().any(|start| text.starts_with(start)) {
            let cure = "write process:PROGRAM, without its folder, or server:ADDRESS, as `ekstazi doctor` shows them";
            warnings.push(about("stands-for", text, &format!("names no process and no server\n{cure}")));
        }
    }
    warnings.dedup();
    warnings
}

fn of_paths(project: &Project) -> Vec<String> {
    let (settings, disk) = (&project.settings, Disk::of(project, &[]));
    let first_file = |pattern: &PathPattern| pattern.forms.iter().find_map(|form| disk.search(form).flatten().next());
    let mut lists: Vec<(&str, &PathPatterns)> = vec![("run-everything", &settings.run_everything)];
    lists.extend(settings.inputs.iter().map(|table| ("[[inputs]] paths", &table.paths)));
    lists.extend(settings.map.iter().map(|table| ("[[map]] paths", &table.paths)));
    let mut warnings = Vec::new();
    for (key, patterns) in lists {
        // Only an adapter knows the folder for an alias such as `${repository}`.
        for pattern in patterns.entries().iter().filter(|pattern| !pattern.written.starts_with("${")) {
            if first_file(pattern).is_none() {
                let problem = format!("matches no file\ncheck its spelling; paths start at {}", project.root.display());
                warnings.push(about(key, &pattern.written, &problem));
            } else if let Some((inside, true)) = project_path_for(&project.root, pattern) {
                let problem = format!(
                    "matches both an absolute path and a project path\nwrite `{inside}` for the project's own path"
                );
                warnings.push(about(key, &pattern.written, &problem));
            }
        }
    }
    for pattern in settings.ignore_paths.entries() {
        if let Some((inside, _)) = project_path_for(&project.root, pattern) {
            let problem =
                format!("is an absolute path, not one in the project\nwrite `{inside}` for the project's own path");
            warnings.push(about("ignore-paths", &pattern.written, &problem));
        } else if !pattern.forms.iter().any(|form| form.is_outside())
            && first_file(pattern).is_none()
            && let Some(file) = first_file(&pattern.read_in(&project.root, Reading::Wide))
        {
            let cure = "write `**/` before it for any folder, or `./` for the root alone";
            let problem = format!("does not match {file}, since it starts at the root and is case-sensitive\n{cure}");
            warnings.push(about("ignore-paths", &pattern.written, &problem));
        }
    }
    warnings
}

/// For a pattern such as `/db` where the project has a `db`: the pattern without its slash, and whether the absolute
/// path exists too.
fn project_path_for<'a>(root: &Path, pattern: &'a PathPattern) -> Option<(&'a str, bool)> {
    let form = pattern.forms.iter().find(|form| form.is_outside() && form.text.starts_with('/'))?;
    let start = form.start();
    root.join(&start[1..]).exists().then(|| (&form.text[1..], Path::new(&start).exists()))
}

fn about(key: &str, text: &str, problem: &str) -> String {
    format!("{}: `{text}` in {key} {problem}", Settings::FILE)
}
