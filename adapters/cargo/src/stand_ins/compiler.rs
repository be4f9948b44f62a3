//! Wraps the compiler: notes how each crate of the workspace is built, and adds probes to it.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ekstazi_base::Hasher;

use super::{Arguments, Role, is_below_build_script, linker, status_of};
use crate::arrangement::Arrangement;
use crate::compilation::Compilation;
use crate::json::write_json;
use crate::toolchain::Hooks;
use crate::{Error, profile, shared_libraries};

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

/// `given` is the compiler and its arguments, for a member of the workspace after our other wrapper.
pub fn compile(given: &[OsString]) -> Result<ExitStatus, Error> {
    let name = given.first().and_then(|program| Path::new(program).file_stem()?.to_str());
    if let Some(Role::MemberCompiler) = name.and_then(Role::named) {
        return compile_member(&given[1..]);
    }
    // A build script may call us with none of our variables.
    let wrapper = Arrangement::current().ok().and_then(|arrangement| arrangement.wrapper);
    let (mut command, arguments) = wrapped(wrapper.iter(), given)?;
    status_of(command.args(arguments))
}

/// `given` is the compiler and its arguments.
pub fn compile_member(given: &[OsString]) -> Result<ExitStatus, Error> {
    let arrangement = Arrangement::current().ok();
    let wrappers = arrangement.iter().flat_map(|it| it.wrapper.iter().chain(&it.workspace_wrapper));
    let (mut command, rest) = wrapped(wrappers, given)?;
    let mut arguments = Arguments::expand(rest, str::to_owned);
    let described = arrangement.as_ref().and_then(|it| Some((it, describe(&arguments, it)?)));
    let Some((arrangement, (place, mut note))) = described else { return status_of(command.args(rest)) };
    let is_shared = arguments.values("-Ccodegen-units=").iter().any(|count| shared_libraries::is_mark(count));
    arguments.remove_if("-Ccodegen-units=", shared_libraries::is_mark);
    let hooks = arrangement.hooks.as_ref().ok().filter(|_| takes_probes(&arguments, &note, arrangement));
    note.has_probes = hooks.is_some();
    write_json(&place, &note)?;
    let metadata = lasting_metadata(&arguments, &note, arrangement);
    if hooks.is_some() {
        arguments.remove("-Cmetadata=");
    }
    arguments.add_to(&mut command, &arrangement.folder)?;
    if let Some(hooks) = hooks {
        command.args(PROBES).arg(format!("-Cmetadata={metadata}"));
        link_with_hooks(&mut command, &arguments, hooks, &arrangement.sysroot, &place);
    }
    let status = status_of(&mut command)?;
    let library = place.with_file_name(format!("lib{}.rlib", note.name));
    if is_shared && status.success() && arguments.values("-Cextra-filename=").is_empty() && library.is_file() {
        shared_libraries::keep(&library).map_err(Error::file("keep a copy of", &library))?;
    }
    Ok(status)
}

/// Gives a program the runtime, and a library the callbacks that do nothing.
fn link_with_hooks(rustc: &mut Command, arguments: &Arguments, hooks: &Hooks, sysroot: &Path, note: &Path) {
    if arguments.values("-Crelro-level=").pop().is_none_or(|level| level == "full") {
        // One of our flags would otherwise leave a program less protected than the plain one.
        rustc.arg("-Clink-arg=-Wl,-z,now");
    }
    if arguments.values("--crate-type").iter().all(|kind| kind == "bin") {
        let linker = arguments.values("-Clinker=").pop().map(PathBuf::from);
        link_through_us(rustc, hooks, sysroot, note, linker.as_deref());
    } else {
        let folder: OsString = ["native=".as_ref(), hooks.folder.as_os_str()].into_iter().collect();
        rustc.arg("-L").arg(folder).arg(format!("-lstatic={}", Hooks::STUB));
    }
}

/// The command that starts the compiler through the user's wrappers, and the arguments for it.
fn wrapped<'a, 'w>(
    wrappers: impl Iterator<Item = &'w PathBuf>,
    given: &'a [OsString],
) -> Result<(Command, &'a [OsString]), Error> {
    let (compiler, arguments) = given.split_first().ok_or(Error::Unsupported("no compiler is named".into()))?;
    let mut programs: Vec<&OsStr> = wrappers.map(|wrapper| wrapper.as_os_str()).collect();
    programs.push(compiler);
    let mut command = Command::new(programs[0]);
    command.args(&programs[1..]);
    Ok((command, arguments))
}

/// Makes the compiler call our linker, and that the user's.
pub fn link_through_us(rustc: &mut Command, hooks: &Hooks, sysroot: &Path, note: &Path, linker: Option<&Path>) {
    rustc.arg(["-Clinker=".as_ref(), hooks.linker.as_os_str()].into_iter().collect::<OsString>());
    let values = [linker.unwrap_or("cc".as_ref()), &hooks.runtime(), sysroot, note].map(Path::to_owned);
    rustc.envs(linker::VARIABLES.into_iter().zip(values));
}

/// The note and its place, unless this call is one of cargo's questions, or a build script's own.
fn describe(arguments: &Arguments, arrangement: &Arrangement) -> Option<(PathBuf, Compilation)> {
    let (name, folder) = (arguments.values("--crate-name").pop()?, env::current_dir().ok()?);
    let output = folder.join(arguments.values("--out-dir").pop()?);
    if arguments.values("-Cmetadata=").is_empty() || is_below_build_script() {
        return None;
    }
    let stem = format!("{name}{}", arguments.values("-Cextra-filename=").concat());
    let source = arguments.words.iter().map(Path::new).find(|word| word.extension().is_some_and(|it| it == "rs"));
    let source = folder.join(source.unwrap_or(name.as_ref()));
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let feature = |setting: String| Some(setting.strip_prefix("feature=")?.trim_matches('"').to_owned());
    let library = |named: String| Some(Compilation::place_for_library(&folder.join(named.split_once('=')?.1)));
    let searched = |given: String| Some(folder.join(given.strip_prefix("dependency=")?));
    let place = Compilation::place_for_program(&output.join(stem));
    let profile = profile::way_to(&place, &arrangement.build).pop().unwrap_or_default();
    let note = Compilation {
        source: source.strip_prefix(&package).unwrap_or(name.as_ref()).to_string_lossy().replace('\\', "/"),
        target: arguments.values("--target").pop(),
        features: arguments.values("--cfg").into_iter().filter_map(feature).collect(),
        dependencies: arguments.values("--extern").into_iter().filter_map(library).collect(),
        searched: arguments.values("-L").into_iter().filter_map(searched).collect(),
        optimised_packages: arrangement.optimised.in_folder(&profile),
        has_probes: false,
        has_harness: arguments.has("--test"),
        is_optimised: arguments.has("-O") || arguments.values("-Copt-level=").pop().is_some_and(|level| level != "0"),
        measures_coverage: !arguments.values("-Cinstrument-coverage").is_empty(),
        name,
        folder,
    };
    Some((place, note))
}

/// Code without probes counts as executed wherever it can be reached, so leaving them out is always safe.
fn takes_probes(arguments: &Arguments, note: &Compilation, arrangement: &Arrangement) -> bool {
    let runs_in_build =
        note.name.starts_with("build_script_") || arguments.values("--crate-type").iter().any(|it| it == "proc-macro");
    // A sanitizer stands in front of the same functions as the runtime, and only LLVM has the probes.
    let is_unusual = ["-Zsanitizer", "-Zcodegen-backend"].iter().any(|option| !arguments.values(option).is_empty());
    !runs_in_build && !is_unusual && note.target.as_ref().is_none_or(|target| *target == arrangement.host)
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
