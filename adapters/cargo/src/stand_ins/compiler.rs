//! Wraps the compiler: notes how each crate is built, and adds probes to the project's own.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ekstazi_core::internal::Hasher;

use super::{Arguments, linker, status_of};
use crate::Error;
use crate::arrangement::Arrangement;
use crate::compilation::Compilation;
use crate::json::write_json;
use crate::toolchain::Hooks;

/// A probe at the entry of each function, with a table of their addresses.
pub const PROBES: [&str; 6] = [
    "-Cpasses=sancov-module",
    "-Cllvm-args=-sanitizer-coverage-level=1",
    "-Cllvm-args=-sanitizer-coverage-trace-pc-guard",
    "-Cllvm-args=-sanitizer-coverage-pc-table",
    // Otherwise the encoding of a call depends on the callee's codegen unit.
    "-Crelro-level=partial",
    // Only this scheme tells the instances of a generic function apart without a hash.
    "-Csymbol-mangling-version=v0",
];

/// `given` is the compiler, perhaps after the user's workspace wrapper, and then its arguments.
pub fn compile(given: &[OsString]) -> Result<ExitStatus, Error> {
    let Some((compiler, _)) = given.split_first() else {
        return Err(Error::Unsupported("no compiler is named".into()));
    };
    // A build script may call us with none of our variables.
    let Ok(arrangement) = Arrangement::current() else { return status_of(Command::new(compiler).args(&given[1..])) };
    let is_program =
        |word: &&OsString| !word.as_encoded_bytes().starts_with(b"-") && !word.as_encoded_bytes().starts_with(b"@");
    let (programs, rest) = given.split_at(given.iter().take(2).take_while(is_program).count());
    let mut programs =
        arrangement.wrapper.iter().map(|it| it.as_os_str()).chain(programs.iter().map(|it| it.as_os_str()));
    let mut command = Command::new(programs.next().unwrap_or(compiler));
    command.args(programs);

    let mut arguments = Arguments::expand(rest, str::to_owned);
    let Some((place, mut note)) = describe(&arguments, &arrangement) else { return status_of(command.args(rest)) };
    let hooks = arrangement.hooks.as_ref().filter(|_| takes_probes(&arguments, &note, &arrangement));
    note.has_probes = hooks.is_some();
    write_json(&place, &note)?;
    let Some(hooks) = hooks else { return status_of(command.args(rest)) };

    let metadata = lasting_metadata(&arguments, &note, &arrangement);
    arguments.remove("-Cmetadata=");
    arguments.add_to(&mut command, &arrangement.folder)?;
    command.args(PROBES).arg(format!("-Cmetadata={metadata}"));
    if arguments.values("--crate-type").iter().all(|kind| kind == "bin") {
        let linker = arguments.values("-Clinker=").pop().map(PathBuf::from);
        link_through_us(&mut command, hooks, &arrangement.sysroot, &place, linker.as_deref());
    } else {
        let folder: OsString = ["native=".as_ref(), hooks.folder.as_os_str()].into_iter().collect();
        command.arg("-L").arg(folder).arg(format!("-lstatic={}", Hooks::STUB));
    }
    status_of(&mut command)
}

/// Makes the compiler call our linker, and that the user's.
pub fn link_through_us(rustc: &mut Command, hooks: &Hooks, sysroot: &Path, note: &Path, linker: Option<&Path>) {
    rustc.arg(["-Clinker=".as_ref(), hooks.linker.as_os_str()].into_iter().collect::<OsString>());
    let values = [linker.unwrap_or("cc".as_ref()), &hooks.runtime(), sysroot, note].map(Path::to_owned);
    rustc.envs(linker::VARIABLES.into_iter().zip(values));
}

/// The note and its place, unless this call is one of cargo's or a build script's questions.
fn describe(arguments: &Arguments, arrangement: &Arrangement) -> Option<(PathBuf, Compilation)> {
    let (name, folder) = (arguments.values("--crate-name").pop()?, env::current_dir().ok()?);
    let output = folder.join(arguments.values("--out-dir").pop()?);
    if arguments.values("-Cmetadata=").is_empty() || !output.starts_with(&arrangement.own_target) {
        return None;
    }
    let stem = format!("{name}{}", arguments.values("-Cextra-filename=").concat());
    let source = arguments.words.iter().map(Path::new).find(|word| word.extension().is_some_and(|it| it == "rs"));
    let source = folder.join(source.unwrap_or(name.as_ref()));
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let feature = |setting: String| Some(setting.strip_prefix("feature=")?.trim_matches('"').to_owned());
    let library = |named: String| Some(Compilation::place_for_library(&folder.join(named.split_once('=')?.1)));
    let note = Compilation {
        source: source.strip_prefix(&package).unwrap_or(name.as_ref()).to_string_lossy().replace('\\', "/"),
        target: arguments.values("--target").pop(),
        features: arguments.values("--cfg").into_iter().filter_map(feature).collect(),
        dependencies: arguments.values("--extern").into_iter().filter_map(library).collect(),
        has_probes: false,
        has_harness: arguments.has("--test"),
        is_optimised: arguments.has("-O") || arguments.values("-Copt-level=").pop().is_some_and(|level| level != "0"),
        measures_coverage: !arguments.values("-Cinstrument-coverage").is_empty(),
        name,
        folder,
    };
    Some((Compilation::place_for_program(&output.join(stem)), note))
}

/// Code without probes counts as executed wherever it can be reached, so leaving them out is always safe.
fn takes_probes(arguments: &Arguments, note: &Compilation, arrangement: &Arrangement) -> bool {
    // Cargo silences the lints of every package that comes from a registry or from git.
    let is_local = arguments.values("--cap-lints").is_empty() || env::var_os("CARGO_PRIMARY_PACKAGE").is_some();
    let runs_in_build =
        note.name.starts_with("build_script_") || arguments.values("--crate-type").iter().any(|it| it == "proc-macro");
    // A sanitizer stands in front of the same functions as the runtime, and only LLVM has the probes.
    let is_unusual = ["-Zsanitizer", "-Zcodegen-backend"].iter().any(|option| !arguments.values(option).is_empty());
    is_local && !runs_in_build && !is_unusual && note.target.as_ref().is_none_or(|target| *target == arrangement.host)
}

/// Cargo's own hash holds the package's version, and with it the order of stack slots and every `TypeId` change.
fn lasting_metadata(arguments: &Arguments, note: &Compilation, arrangement: &Arrangement) -> String {
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let mut shared = arrangement.workspace.ancestors().enumerate();
    let way =
        shared.find_map(|(steps, folder)| Some(format!("{steps} {}", package.strip_prefix(folder).ok()?.display())));
    let mut hasher = Hasher::new("metadata");
    hasher.part(way.unwrap_or_default()).part(&note.source).part([u8::from(note.has_harness)]);
    for option in ["--crate-name", "--crate-type", "--cfg", "--target", "-Copt-level=", "-Cpanic="] {
        hasher.part(arguments.values(option).join("\n"));
    }
    format!("{:.16}", hasher.finish().to_string())
}
