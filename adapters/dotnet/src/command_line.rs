//! The user's `dotnet` command, and the variables that put our import into its build.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use ekstazi_adapter::Launch;
use ekstazi_base::paths_in;
use ekstazi_core::model::Mode;

use crate::{Error, Hooks, Installation, msbuild};

/// MSBuild imports the file that this names into every project. Its other hooks are lost where a project sets them.
pub const IMPORT_VARIABLE: &str = "CustomBeforeDirectoryBuildProps";
/// The user's own value of it, which our file imports in turn.
pub const CHAINED_VARIABLE: &str = "EKSTAZI_DOTNET_CHAINED";

/// Is set under `ekstazi select`, for a launcher that cannot read the run's own description.
pub const PLAN_VARIABLE: &str = "EKSTAZI_DOTNET_SELECT";

const SOLUTIONS: [&str; 3] = ["sln", "slnx", "slnf"];
pub const PROJECTS: [&str; 4] = ["csproj", "fsproj", "vbproj", "proj"];

pub fn holds_project(folder: &Path) -> bool {
    holds(folder, &SOLUTIONS) || holds(folder, &PROJECTS)
}

/// The folder of the nearest solution from here upwards, so that a run of one project shares its records with a run of all.
pub fn root(folder: &Path, command: &[OsString]) -> PathBuf {
    let mut named = command.iter().skip(2).take_while(|word| *word != "--").map(|word| folder.join(word));
    let target = named.find_map(|path| match path.is_file() {
        true if has_extension(&path, &SOLUTIONS) || has_extension(&path, &PROJECTS) => {
            path.parent().map(Path::to_owned)
        }
        _ => holds_project(&path).then_some(path),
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

pub fn prepare(command: &[OsString], launch: &Launch<'_>) -> Result<Command, Error> {
    let words: Vec<String> = command[1..].iter().map(|word| word.to_string_lossy().to_lowercase()).collect();
    let refuse = |why: &str| Err(Error::Unsupported(why.to_owned()));
    if words.iter().find(|word| !word.starts_with('-')).is_none_or(|verb| verb != "test") {
        return refuse("only `dotnet test` can be selected from");
    }
    let is_module =
        |word: &OsString| has_extension(word.as_ref(), &["dll", "exe"]) && launch.folder.join(word).is_file();
    if command[1..].iter().any(is_module) || words.iter().any(|word| word.starts_with("--test-modules")) {
        return refuse("tests that are given as assemblies cannot be selected; name their project, with --no-build");
    }
    if words.iter().any(|word| word.contains(&IMPORT_VARIABLE.to_lowercase())) {
        return refuse(&format!("the command sets {IMPORT_VARIABLE}, which ekstazi must chain; set it as a variable"));
    }
    let hooks = Hooks::of(&Installation::of(command[0].as_ref())?)?;
    let mut dotnet = Command::new(&command[0]);
    dotnet.args(&command[1..]).env(IMPORT_VARIABLE, msbuild::escaped(&hooks.import())?);
    // Under another run of ours, the variable names our own file already.
    if let Some(own) = env::var_os(IMPORT_VARIABLE).filter(|own| !Hooks::is_import(own.as_ref())) {
        dotnet.env(CHAINED_VARIABLE, own);
    }
    if launch.run.options.mode == Mode::DryRun {
        dotnet.env(PLAN_VARIABLE, "1");
    }
    Ok(dotnet)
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
