//! Names and roles for the entries of a test task's class path.

use std::path::Path;

use crate::launch::request::Request;
use crate::program::classpath::{make_distinct, unversioned};
use crate::program::{ClasspathEntry, Role};

/// The class path of a task, in order.
pub fn entries(request: &Request) -> Vec<ClasspathEntry> {
    let mut entries = Vec::new();
    for [path] in request.all("classpath") {
        let (name, role) = identify(Path::new(path), request);
        entries.push(ClasspathEntry { path: path.into(), name, role });
    }
    make_distinct(entries.iter_mut().map(|entry| &mut entry.name));
    entries
}

/// An entry's name and role. An executing task knows only the paths of its dependencies, so both come from the path.
fn identify(path: &Path, request: &Request) -> (String, Role) {
    let folder = |kind| Path::new(request.one(kind).unwrap_or_default());
    let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
    if let [.., cache, group, module, version, _, _] = &parts[..]
        && cache.starts_with("files-2")
    {
        let role = if version.ends_with("SNAPSHOT") { Role::Snapshot } else { Role::Library };
        return (format!("{group}:{module}"), role);
    }
    let shared = path.iter().zip(folder("root")).take_while(|(left, right)| left == right).count();
    let way = parts.get(shared..parts.len().saturating_sub(1)).unwrap_or_default();
    let own_build_folder = folder("build-folder").file_name().unwrap_or_default().to_string_lossy();
    let is_built = way.iter().any(|part| part == "build" || *part == own_build_folder);
    let is_jar = path.is_file() || path.extension().is_some_and(|extension| extension == "jar");
    if is_jar && (!is_built || path.starts_with(folder("user-home"))) {
        return (unversioned(path), Role::Snapshot);
    }
    let way = if path.starts_with(folder("root")) { way } else { &[] };
    (way.iter().map(|part| format!("{part}/")).chain([unversioned(path)]).collect(), Role::Project)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_get_roles_and_names_without_versions() {
        let request = Request::parse(
            "root|/build/p
             user-home|/g
             build-folder|/build/p/web/out
             classpath|/build/p/web/out/classes/java/test
             classpath|/build/p/core/out/libs/core-1.2.jar
             classpath|/build/included/build/libs/util.jar
             classpath|/g/caches/modules-2/files-2.1/a.b/c/1/0f/c-1.jar
             classpath|/g/caches/modules-2/files-2.1/a.b/c/1/1e/c-1-tests.jar
             classpath|/g/caches/modules-2/files-2.1/a.b/d/2-SNAPSHOT/2d/d.jar
             classpath|/build/p/libs/driver-2.1.jar",
        );
        let found: Vec<_> = entries(&request).iter().map(|entry| format!("{} {:?}", entry.name, entry.role)).collect();
        let expected = [
            "web/out/classes/java/test Project",
            "core/out/libs/core Project",
            "util Project",
            "a.b:c Library",
            "a.b:c' Library",
            "a.b:d Snapshot",
            "driver Snapshot",
        ];
        assert_eq!(found, expected);
    }
}
