//! Prepares the user's `dotnet test` command for `ekstazi run`, with the variables that add our import to its build.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use ekstazi_adapter::Launch;
use ekstazi_core::model::Mode;

use crate::error::Error;
use crate::toolchain::projects::has_extension;
use crate::toolchain::{Hooks, Installation, msbuild};

/// MSBuild imports the file that this names into every project. Unlike its other such properties, a project's own
/// files cannot override it.
pub const IMPORT_VARIABLE: &str = "CustomBeforeDirectoryBuildProps";
/// The user's own value of [`IMPORT_VARIABLE`], which our file imports in turn.
pub const CHAINED_VARIABLE: &str = "EKSTAZI_DOTNET_CHAINED";

/// Set under `ekstazi select`, so that a launcher which cannot join the run still knows not to run the tests.
pub const DRY_RUN_VARIABLE: &str = "EKSTAZI_DOTNET_SELECT";

pub fn prepare(command: &[OsString], launch: &Launch<'_>) -> Result<Command, Error> {
    let words: Vec<String> = command[1..].iter().map(|word| word.to_string_lossy().to_lowercase()).collect();
    let refuse = |why: &str| Err(Error::Unsupported(why.to_owned()));
    if words.iter().find(|word| !word.starts_with('-')).is_none_or(|verb| verb != "test") {
        return refuse("ekstazi selects only for `dotnet test`");
    }
    let is_module =
        |word: &OsString| has_extension(word.as_ref(), &["dll", "exe"]) && launch.folder.join(word).is_file();
    if command[1..].iter().any(is_module) || words.iter().any(|word| word.starts_with("--test-modules")) {
        return refuse("tests that are given as assemblies cannot be selected; name their project, with --no-build");
    }
    if words.iter().any(|word| word.contains(&IMPORT_VARIABLE.to_lowercase())) {
        return refuse(&format!(
            "the command sets {IMPORT_VARIABLE}, which ekstazi needs too; set it as an environment variable instead"
        ));
    }
    let hooks = Hooks::of(&Installation::of(command[0].as_ref())?)?;
    let mut dotnet = Command::new(&command[0]);
    dotnet.args(&command[1..]).env(IMPORT_VARIABLE, msbuild::escaped(&hooks.import())?);
    // Inside another `ekstazi run`, the variable already names our own file.
    if let Some(own) = env::var_os(IMPORT_VARIABLE).filter(|own| !Hooks::is_import(own.as_ref())) {
        dotnet.env(CHAINED_VARIABLE, own);
    }
    if launch.run.options.mode == Mode::DryRun {
        dotnet.env(DRY_RUN_VARIABLE, "1");
    }
    Ok(dotnet)
}
