//! Names and roles for the entries of Surefire's class path.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ekstazi_base::paths_in;

use crate::launch::request::Request;
use crate::program::classpath::{make_distinct, unversioned};
use crate::program::{ClasspathEntry, Role};

/// The class path of an execution, in order.
pub fn entries(request: &Request) -> Vec<ClasspathEntry> {
    let own_group = request.one("module").and_then(|module| module.split(':').next());
    let repository = Path::new(request.one("local-repository").unwrap_or_default());
    let mut entries = Vec::new();
    for [path, origin, name] in request.all("classpath") {
        for path in expand(Path::new(path)) {
            let (origin, name) =
                if origin == "additional" { identify(&path, repository) } else { (origin, name.to_owned()) };
            let role = match origin {
                _ if path.is_dir() || name.split(':').next() == own_group => Role::Project,
                "reactor" => Role::Project,
                "release" => Role::Library,
                _ => Role::Snapshot,
            };
            entries.push(ClasspathEntry { path, name, role });
        }
    }
    make_distinct(entries.iter_mut().map(|entry| &mut entry.name));
    entries
}

/// To a JVM, `lib/*` means every jar in `lib`.
fn expand(path: &Path) -> BTreeSet<PathBuf> {
    let Some(folder) = path.parent().filter(|_| path.ends_with("*")) else { return [path.to_owned()].into() };
    paths_in(folder).filter(|path| is_jar(path)).collect()
}

/// Finds an origin and a name for an entry that is no dependency of the project.
fn identify(path: &Path, repository: &Path) -> (&'static str, String) {
    let parts: Vec<_> =
        path.strip_prefix(repository).into_iter().flatten().map(|part| part.to_string_lossy()).collect();
    match parts.as_slice() {
        [group @ .., artifact, version, _] if !group.is_empty() => (
            if version.ends_with("SNAPSHOT") { "snapshot" } else { "release" },
            format!("{}:{artifact}", group.join(".")),
        ),
        _ => (if is_jar(path) { "system" } else { "reactor" }, format!("additional {}", unversioned(path))),
    }
}

fn is_jar(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jar"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_get_roles_and_names_without_versions() {
        let request = Request::parse(
            "module|shop:web
             local-repository|/m2
             classpath|/p/core/target/core-1.jar|reactor|other:core
             classpath|/m2/shop/util/2/util-2.jar|release|shop:util
             classpath|/m2/a/b/1/b-1.jar|release|a:b
             classpath|/m2/a/c/1-SNAPSHOT/c.jar|snapshot|a:c
             classpath|/m2/org/x/y/3/y-3.jar|additional|
             classpath|/p/lib/my-driver-2.1.jar|additional|
             classpath|/p/a/conf|additional|
             classpath|/p/b/conf|additional|",
        );
        let found: Vec<_> =
            entries(&request).into_iter().map(|entry| format!("{} {:?}", entry.name, entry.role)).collect();
        let expected = [
            "other:core Project",
            "shop:util Project",
            "a:b Library",
            "a:c Snapshot",
            "org.x:y Library",
            "additional my-driver Snapshot",
            "additional conf Project",
            "additional conf' Project",
        ];
        assert_eq!(found, expected);
    }
}
