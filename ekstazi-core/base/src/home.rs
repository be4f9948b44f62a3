//! The user's own folders: the home folder and the cache.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::Error;

/// What people write for their home folder.
const NAMES: [&str; 4] = ["~", "$HOME", "${HOME}", "%USERPROFILE%"];

/// Replaces a leading `~` or `$HOME` by the home folder, for paths that no shell has expanded: a setting, or
/// `--flag=~/x`. Any other path comes back as it is.
///
/// The error says what to do. It does not repeat the path, which may be a mistyped URL with a password.
pub fn expand_home(path: impl AsRef<Path>) -> Result<PathBuf, String> {
    expand(path.as_ref(), dirs::home_dir)
}

fn expand(path: &Path, home: impl FnOnce() -> Option<PathBuf>) -> Result<PathBuf, String> {
    let mut parts = path.components();
    let first = parts.next().and_then(|part| part.as_os_str().to_str()).unwrap_or_default();
    let has_rest = parts.clone().next().is_some();
    if NAMES.contains(&first) {
        let home = home().ok_or("the path starts at the home folder, and this user has none; write it in full")?;
        Ok(if has_rest { home.join(parts) } else { home })
    } else if first.starts_with('~') && has_rest {
        Err("only `~/` stands for a home folder; write the path in full, or put `./` before it".to_owned())
    } else if first.len() > 2 && first.ends_with(':') && has_rest {
        Err("this is an address, and only `remote` takes one; write the path of a file or a folder".to_owned())
    } else {
        Ok(path.to_owned())
    }
}

/// The user's cache folder, for things that belong to no project, such as built hooks. It is created if needed.
pub fn user_cache() -> Result<PathBuf, Error> {
    const VARIABLE: &str = "EKSTAZI_CACHE_DIR";
    let folder = match env::var_os(VARIABLE).filter(|folder| !folder.is_empty()) {
        Some(chosen) => expand_home(chosen),
        None => (dirs::cache_dir().map(|caches| caches.join("ekstazi")))
            .ok_or_else(|| "this user has no cache folder; set the variable to one".to_owned()),
    };
    let folder = folder.map_err(|detail| Error::Setting { place: VARIABLE.to_owned(), detail })?;
    fs::create_dir_all(&folder).and_then(|()| std::path::absolute(&folder)).map_err(Error::file("create", &folder))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_part_of_a_path_can_be_the_home_folder() {
        let expanded = |path: &str| expand(Path::new(path), || Some("/home/me".into()));
        for path in ["~/records", "~//records", "$HOME/records", "${HOME}/records"] {
            assert_eq!(expanded(path).unwrap(), Path::new("/home/me/records"));
        }
        assert_eq!(expanded("~").unwrap().as_os_str(), "/home/me");
        for path in ["./~/records", "a/~/b", "~draft.json", "/~", ""] {
            assert_eq!(expanded(path).unwrap().as_os_str(), path);
        }
        assert!(expanded("https://ci:hunter2@host").unwrap_err().contains("an address"));
        assert!(expanded("~alice/records").unwrap_err().contains("in full"));
        assert!(expand(Path::new("~/records"), || None).unwrap_err().contains("has none"));
    }
}
