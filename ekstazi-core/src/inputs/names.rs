//! Names for paths and values that are the same in every checkout.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use ekstazi_base::exact_text;

/// Turns this machine's paths into portable names, and back.
pub(crate) struct Names {
    root: PathBuf,
    /// Folders outside the project, each with its alias. The longest path comes first.
    aliases: Vec<(PathBuf, String)>,
}

impl Names {
    pub fn new(root: &Path, aliases: &[(PathBuf, String)]) -> Self {
        let mut aliases = aliases.to_vec();
        aliases.extend(dirs::home_dir().map(|home| (home, "~".to_owned())));
        aliases.retain(|(folder, _)| folder.is_absolute() && folder.parent().is_some());
        aliases.sort_by_key(|(folder, _)| Reverse(folder.as_os_str().len()));
        Self { root: root.to_owned(), aliases }
    }

    /// The names under which an absolute path is recorded. A path just outside the project gets two, because in another
    /// checkout the test may reach it by its absolute path or by a path relative to the root.
    pub fn of(&self, path: &Path) -> Vec<String> {
        let path = self.through_root(path);
        if let Ok(inside) = path.strip_prefix(&self.root) {
            let name = relative_name(inside);
            let ambiguous = name.is_empty() || self.alias_in(&name).is_some();
            return vec![if ambiguous { format!("./{name}") } else { name }];
        }
        let alias =
            self.aliases.iter().find_map(|(folder, alias)| Some((folder, alias, path.strip_prefix(folder).ok()?)));
        let mut names = vec![match alias {
            Some((_, alias, inside)) => format!("{alias}/{}", relative_name(inside)),
            None => exact_text::slashed(&path),
        }];
        let is_near = |folder: &Path| {
            folder.parent().is_some()
                && alias.is_none_or(|(aliased, ..)| folder.starts_with(aliased) && folder != aliased)
        };
        let mut shared = self.root.ancestors().enumerate().take_while(|(_, folder)| is_near(folder));
        names.extend(
            shared.find_map(|(steps, folder)| {
                Some("../".repeat(steps) + &relative_name(path.strip_prefix(folder).ok()?))
            }),
        );
        names
    }

    /// The path that a name stands for on this machine.
    pub fn path(&self, name: &str) -> PathBuf {
        match self.alias_in(name) {
            Some((folder, rest)) => folder.join(exact_text::to_os(rest)),
            None => self.root.join(exact_text::to_os(name)),
        }
    }

    /// A value in which this machine's folders are replaced by their aliases.
    pub fn portable(&self, value: &str) -> String {
        let folders = std::iter::once((&self.root, "${root}"))
            .chain(self.aliases.iter().map(|(folder, alias)| (folder, alias.as_str())));
        // No real value contains NUL, so a replaced folder cannot be confused with literal text.
        folders.fold(value.to_owned(), |value, (folder, alias)| {
            value.replace(&*exact_text::of(folder), &format!("\0{alias}"))
        })
    }

    fn alias_in<'a>(&self, name: &'a str) -> Option<(&Path, &'a str)> {
        let (first, rest) = name.split_once('/')?;
        self.aliases.iter().find(|(_, alias)| alias == first).map(|(folder, _)| (folder.as_path(), rest))
    }

    /// If the path enters the project through a symbolic link, the same path starting at the real root.
    fn through_root(&self, path: &Path) -> PathBuf {
        if path.starts_with(&self.root) {
            return path.to_owned();
        }
        let link = path.ancestors().find(|folder| dunce::canonicalize(folder).is_ok_and(|real| real == self.root));
        link.and_then(|link| path.strip_prefix(link).ok())
            .map_or_else(|| path.to_owned(), |inside| self.root.join(inside))
    }
}

/// The name for a relative path. Going through its components drops `.` and doubled separators.
fn relative_name(path: &Path) -> String {
    exact_text::slashed(&path.components().collect::<PathBuf>())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn names() -> Names {
        Names::new(Path::new("/ci/job 7/app"), &[("/libs".into(), "${repository}".into())])
    }

    #[test]
    fn a_name_leads_back_to_its_path() {
        for (path, name) in [
            ("/ci/job 7/app/data/é.txt", "data/é.txt"),
            ("/ci/job 7/app", "./"),
            ("/ci/job 7/app/${repository}/a", "./${repository}/a"),
            ("/libs/a.jar", "${repository}/a.jar"),
            ("/etc/hosts", "/etc/hosts"),
        ] {
            assert_eq!(names().of(Path::new(path)), [name]);
            assert_eq!(names().path(name), Path::new(path));
        }
    }

    #[test]
    fn paths_that_are_not_utf8_keep_apart() {
        for bytes in [&b"/ci/job 7/app/caf\xe9"[..], b"/ci/job 7/app/caf\xe8", b"/libs/\xff", b"/etc/\xff"] {
            let path = Path::new(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes));
            assert_eq!(names().path(&names().of(path)[0]), path);
        }
    }

    #[test]
    fn a_neighbour_of_the_project_is_named_both_ways() {
        assert_eq!(names().of(Path::new("/ci/job 7/data/a")), ["/ci/job 7/data/a", "../data/a"]);
    }

    #[test]
    fn a_link_to_the_root_is_seen_through() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("real");
        std::fs::create_dir(&root).unwrap();
        std::os::unix::fs::symlink(&root, folder.path().join("link")).unwrap();
        assert_eq!(Names::new(&root, &[]).of(&folder.path().join("link/absent.txt")), ["absent.txt"]);
    }

    #[test]
    fn the_root_in_a_value_does_not_count() {
        let elsewhere = Names::new(Path::new("/moved"), &[]);
        assert_eq!(names().portable("-Dconf=/ci/job 7/app/conf"), elsewhere.portable("-Dconf=/moved/conf"));
        assert_ne!(elsewhere.portable("/moved"), elsewhere.portable("${root}"));
    }
}
