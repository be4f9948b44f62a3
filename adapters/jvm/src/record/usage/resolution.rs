//! A framework's own resolution of a Maven build, in the tests' JVM.
//!
//! Its result follows from the project's POMs, because a downloaded release never changes. So the thousands of files
//! that it reads in the local repository are no inputs, and a record holds on a machine that has yet to download them.

use std::fs;
use std::path::Path;

use ekstazi_core::trace::{Access, ContextId, FileUse, Found, Input, Trace};
use rustc_hash::FxHashSet;

use super::applications::APPLICATION;

/// The file in which Maven notes where each artifact of a folder came from.
const ORIGINS: &str = "_remote.repositories";
/// The endings of the files that Maven keeps for itself in the local repository.
const BOOKKEEPING: [&str; 6] = [ORIGINS, ".sha1", ".md5", ".lastUpdated", ".lock", "resolver-status.properties"];
/// The note of the resolver's talk with a server.
const DOWNLOAD: &str = "download";
/// Where Quarkus keeps the result, which it discards once a POM has changed.
const CACHE: &str = "quarkus/bootstrap/test-app-model.dat";

/// The positions of the uses that the project's POMs stand for. There are none unless the application read a POM.
pub(super) fn implied_uses(trace: &Trace, repository: Option<&Path>) -> FxHashSet<usize> {
    let (Some(repository), Some(&application)) = (repository, trace.states.get(APPLICATION)) else {
        return FxHashSet::default();
    };
    let files = || {
        trace.contexts[application].uses.iter().filter_map(|&id| match &trace.uses[id].input {
            Input::File(file) if trace.uses[id].note != "project" => Some((id, file)),
            _ => None,
        })
    };
    let is_own_pom = |file: &FileUse| {
        (file.access, file.found) == (Access::Read, Found::File)
            && file.path.ends_with("pom.xml")
            && !file.path.starts_with(repository)
    };
    if !files().any(|(_, file)| is_own_pom(file)) {
        return FxHashSet::default();
    }
    let is_cache = |path: &Path| Path::new(CACHE).ancestors().take(3).any(|part| path.ends_with(part));
    let is_implied = |file: &FileUse| match file.path.strip_prefix(repository) {
        Ok(inside) => file.access != Access::List && is_fixed(&file.path, &inside.to_string_lossy()),
        Err(_) => file.access != Access::List && is_cache(&file.path) && is_in_build_folder(&file.path),
    };
    let mut implied: FxHashSet<usize> = files().filter(|(_, file)| is_implied(file)).map(|(id, _)| id).collect();
    // What a download writes is no use of the trace, but the resolver first looks for the file.
    let may_change =
        |file: &FileUse| file.path.strip_prefix(repository).is_ok_and(|it| is_changing(&it.to_string_lossy()));
    if !files().any(|(_, file)| may_change(file)) {
        implied.extend(downloads(trace, application));
    }
    implied
}

/// The resolver's uses of servers. A connection that it opened is closed later, by a thread that does not show whose it
/// was.
fn downloads(trace: &Trace, application: ContextId) -> impl Iterator<Item = usize> {
    let uses = &trace.contexts[application].uses;
    let direct: Vec<usize> = uses.iter().copied().filter(|&id| trace.uses[id].note == DOWNLOAD).collect();
    let is_closing = |id: &usize| {
        direct.iter().any(|&other| trace.uses[other].input == trace.uses[*id].input)
            && !trace.contexts.iter().enumerate().any(|(at, it)| at != Trace::OUTSIDE_UNITS && it.uses.contains(id))
    };
    let closings: Vec<usize> = trace.contexts[Trace::OUTSIDE_UNITS].uses.iter().copied().filter(is_closing).collect();
    direct.into_iter().chain(closings)
}

fn is_in_build_folder(path: &Path) -> bool {
    path.ancestors().any(|folder| folder.ends_with("target/quarkus"))
}

/// Whether a path in the local repository can tell nothing that the POMs do not. A snapshot, a list of versions and a
/// release that was installed from a local build can.
fn is_fixed(path: &Path, inside: &str) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if BOOKKEEPING.iter().any(|ending| name.ends_with(ending)) {
        return true;
    }
    !is_changing(inside) && (!path.is_file() || is_download(path, &name))
}

/// Whether a server may later have other content for this path of a repository.
fn is_changing(inside: &str) -> bool {
    inside.contains("-SNAPSHOT") || inside.contains("maven-metadata")
}

/// Maven writes `NAME>REPOSITORY=` for a download, and `NAME>=` for what it installs.
fn is_download(path: &Path, name: &str) -> bool {
    let origins = fs::read_to_string(path.with_file_name(ORIGINS)).unwrap_or_default();
    let origins: Vec<_> = origins.lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix('>')).collect();
    !origins.is_empty() && !origins.contains(&"=")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_downloaded_releases_are_fixed() {
        let folder = tempfile::tempdir().unwrap();
        let origins = "a-1.jar>central=\nb-1.jar>=\nc-1.jar>central=\nc-1.jar>=\ne-1-SNAPSHOT.jar>central=\n";
        fs::write(folder.path().join(ORIGINS), origins).unwrap();
        let names = ["a-1.jar", "b-1.jar", "c-1.jar", "d-1.jar", "e-1-SNAPSHOT.jar", "maven-metadata-central.xml"];
        let fixed = names.into_iter().filter(|name| {
            fs::write(folder.path().join(name), "").unwrap();
            is_fixed(&folder.path().join(name), name)
        });
        assert_eq!(fixed.collect::<Vec<_>>(), ["a-1.jar"]);
    }
}
