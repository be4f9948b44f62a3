//! What surrounds every test of a program without being asked for.

use std::ffi::OsString;
use std::path::Path;

use ekstazi_base::{Checksum, exact_text, paths_in};
use ekstazi_core::inputs::TestEnvironment;
use ekstazi_core::model::Scope;
use ekstazi_core::run::{Preparation, Run};

use crate::arrangement::Arrangement;
use crate::profile;

const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

/// The loader and the C library read these where no hook sees it, and the standard library reads its own only once.
const READ_UNSEEN: [&str; 12] = [
    "LD_PRELOAD",
    LIBRARY_PATH,
    "GLIBC_TUNABLES",
    "TZ",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "RUST_BACKTRACE",
    "RUST_LIB_BACKTRACE",
    "RUST_MIN_STACK",
    "RUST_TEST_THREADS",
    "NEXTEST_PROFILE",
];

pub fn surroundings(arrangement: &Arrangement) -> TestEnvironment {
    let aliases =
        [(&arrangement.target, "${target}"), (&arrangement.build, "${build}"), (&arrangement.sysroot, "${sysroot}")];
    // The compiler's own files count through its version.
    let hooks = arrangement.hooks.iter().map(|hooks| hooks.folder.clone());
    let toolchain = ["bin", "lib/rustlib"].map(|folder| arrangement.sysroot.join(folder));
    let libraries = paths_in(&arrangement.sysroot.join("lib")).filter(|path| is_compilers(path));
    TestEnvironment {
        variables: arrangement.users_variables(),
        properties: arrangement.streams.clone(),
        aliases: aliases.map(|(folder, alias)| (folder.clone(), alias.to_owned())).into(),
        exempt: hooks.chain(toolchain).chain(libraries).collect(),
    }
}

pub fn prepare<'r>(
    run: &'r Run,
    scope: Scope,
    arrangement: &Arrangement,
    target: Option<&str>,
    options: &[OsString],
) -> Preparation<'r> {
    let surroundings = surroundings(arrangement);
    let mut preparation = Preparation::new(run, scope, &surroundings);
    let inputs = &mut preparation.inputs;
    inputs.add_global("the compiler", Some(Checksum::of(&arrangement.version)));
    inputs.add_global_text("the arguments", &exact_text::of(&options.join("\n".as_ref())));
    inputs.add_global_text("the working folder", &exact_text::of(&std::env::current_dir().unwrap_or_default()));
    let mut variables = surroundings.variables;
    variables.entry(LIBRARY_PATH.to_owned()).and_modify(|folders| {
        let counts = |folder: &&str| !profile::is_output_without_library(Path::new(folder), &arrangement.build);
        *folders = folders.split(':').filter(counts).collect::<Vec<_>>().join(":");
    });
    inputs.add_global_variables(&variables, |name| READ_UNSEEN.contains(&name));
    let runner = arrangement.runner(target);
    inputs.add_global_text("the runner", &runner.join("\n"));
    let files =
        runner.iter().enumerate().map(|(position, word)| (format!("word {} of the runner", position + 1), word.into()));
    let nextest = arrangement.nextest_settings.iter().filter(|_| arrangement.nextest.is_some()).enumerate();
    let nextest = nextest.map(|(position, path)| match position {
        0 => ("nextest's settings".to_owned(), path.clone()),
        _ => (format!("nextest's settings from tool {position}"), path.clone()),
    });
    for (name, path) in files.chain(nextest).filter(|(_, path)| path.is_file()) {
        let checksum = inputs.files().content(&path).ok();
        inputs.add_global(name, checksum);
    }
    preparation
}

/// A system's own compiler shares its folder with all other libraries.
fn is_compilers(library: &Path) -> bool {
    let name = library.file_name().unwrap_or_default().to_string_lossy();
    ["librustc_driver", "libLLVM", "libstd-"].iter().any(|start| name.starts_with(start))
}
