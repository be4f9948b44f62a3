//! Finds solutions and project files, and the root of a build.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use ekstazi_base::paths_in;

const SOLUTIONS: [&str; 3] = ["sln", "slnx", "slnf"];
pub const PROJECTS: [&str; 4] = ["csproj", "fsproj", "vbproj", "proj"];

pub fn has_project(folder: &Path) -> bool {
    holds(folder, &SOLUTIONS) || holds(folder, &PROJECTS)
}

/// The folder of the nearest solution from `folder` upwards, so that a run of one project shares records with a run of
/// all.
pub fn root(folder: &Path, command: &[OsString]) -> PathBuf {
    let mut named = command.iter().skip(2).take_while(|word| *word != "--").map(|word| folder.join(word));
    let target = named.find_map(|path| match path.is_file() {
        true if has_extension(&path, &SOLUTIONS) || has_extension(&path, &PROJECTS) => {
            path.parent().map(Path::to_owned)
        }
        _ => has_project(&path).then_some(path),
    });
    let target = target.and_then(|target| dunce::canonicalize(target).ok()).unwrap_or_else(|| folder.to_owned());
    // `why` and `status` look for the store from the current folder upwards.
    let start = if target.starts_with(folder) { folder } else { &target };
    for above in start.ancestors() {
        if holds(above, &SOLUTIONS) {
            return above.to_owned();
        } else if above.join(".git").exists() {
            break;
        }
    }
    start.to_owned()
}

fn holds(folder: &Path, extensions: &[&str]) -> bool {
    paths_in(folder).any(|path| has_extension(&path, extensions))
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|wanted| found.eq_ignore_ascii_case(wanted)))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_root_is_the_folder_of_the_nearest_solution() {
        let folder = tempfile::tempdir().unwrap();
        let top = dunce::canonicalize(folder.path()).unwrap();
        for file in [".git/HEAD", "src/App.slnx", "src/Tests/Tests.csproj", "tools/One/One.fsproj"] {
            fs::create_dir_all(top.join(file).parent().unwrap()).unwrap();
            fs::write(top.join(file), "").unwrap();
        }
        let root_of = |from: &str, word: &str| root(&top.join(from), &["dotnet", "test", word].map(Into::into));
        assert_eq!(root_of("", "src/Tests/Tests.csproj"), top);
        assert_eq!(root_of("src/Tests", "--no-build"), top.join("src"));
        assert_eq!(root_of("", "tools/One"), top);
        assert_eq!(root_of("src", "../tools/One"), top.join("tools/One"));
    }
}
