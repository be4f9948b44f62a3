//! The global inputs, on which every test of a suite depends, and the environment that the tests start in.

use std::ffi::OsString;
use std::path::Path;

use ekstazi_base::{Checksum, exact_text, paths_in};
use ekstazi_core::inputs::TestEnvironment;
use ekstazi_core::model::Scope;
use ekstazi_core::run::{Preparation, Run};

use crate::launch::run_configuration::RunConfiguration;
use crate::program::profile;

const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

/// Variables that count for every test. The loader and the C library read theirs where no hook sees it, and the
/// standard library reads each of its own only once in a process.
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

pub fn test_environment(configuration: &RunConfiguration) -> TestEnvironment {
    let aliases = [
        (&configuration.target, "${target}"),
        (&configuration.build, "${build}"),
        (&configuration.sysroot, "${sysroot}"),
    ];
    // The compiler's own files are not inputs, since its version covers them.
    let hooks = configuration.hooks.iter().map(|hooks| hooks.folder.clone());
    let toolchain = ["bin", "lib/rustlib"].map(|folder| configuration.sysroot.join(folder));
    let libraries = paths_in(&configuration.sysroot.join("lib")).filter(|path| is_compilers(path));
    TestEnvironment {
        variables: configuration.users_variables(),
        properties: configuration.streams.clone(),
        aliases: aliases.map(|(folder, alias)| (folder.clone(), alias.to_owned())).into(),
        exempt: hooks.chain(toolchain).chain(libraries).collect(),
    }
}

/// Starts an execution with its global inputs. Their names are stored in records, so they must not be reworded.
pub fn prepare<'r>(
    run: &'r Run,
    scope: Scope,
    configuration: &RunConfiguration,
    target: Option<&str>,
    options: &[OsString],
) -> Preparation<'r> {
    let environment = test_environment(configuration);
    let mut preparation = Preparation::new(run, scope, &environment);
    let inputs = &mut preparation.inputs;
    inputs.add_global("the compiler", Some(Checksum::of(&configuration.version)));
    inputs.add_global_text("the arguments", &exact_text::of(&options.join("\n".as_ref())));
    inputs.add_global_text("the working folder", &exact_text::of(&std::env::current_dir().unwrap_or_default()));
    let mut variables = environment.variables;
    variables.entry(LIBRARY_PATH.to_owned()).and_modify(|folders| {
        let counts = |folder: &&str| !profile::is_output_without_library(Path::new(folder), &configuration.build);
        *folders = folders.split(':').filter(counts).collect::<Vec<_>>().join(":");
    });
    inputs.add_global_variables(&variables, |name| READ_UNSEEN.contains(&name));
    if let Some(settings) = crate::os::regional_settings() {
        inputs.add_global("the regional settings", Some(Checksum::of(settings)));
    }
    let runner = configuration.runner(target);
    inputs.add_global_text("the runner", &runner.join("\n"));
    let files =
        runner.iter().enumerate().map(|(position, word)| (format!("word {} of the runner", position + 1), word.into()));
    let nextest = configuration.nextest_settings.iter().filter(|_| configuration.nextest.is_some()).enumerate();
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

/// Whether a library is part of the compiler. A distribution's compiler shares `lib` with all other libraries.
fn is_compilers(library: &Path) -> bool {
    let name = library.file_name().unwrap_or_default().to_string_lossy();
    ["librustc_driver", "libLLVM", "libstd-"].iter().any(|start| name.starts_with(start))
}
