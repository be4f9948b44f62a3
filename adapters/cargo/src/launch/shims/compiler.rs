//! The compiler shims. They write a note for each crate of the workspace, and compile it with probes.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ekstazi_adapter::status_of;
use ekstazi_base::{Checksum, Hasher, exact_text, json};

use super::fallback::is_below_build_script;
use crate::Error;
use crate::launch::command::compiler_arguments::CompilerArguments;
use crate::launch::command::{debug_information, shared_libraries};
use crate::launch::run_configuration::RunConfiguration;
use crate::launch::shim_names::Shim;
use crate::program::compilation::Compilation;
use crate::program::{probes, profile};
use crate::toolchain::Hooks;

/// The `rustc-wrapper`. `given` is the compiler and its arguments. For a member of the workspace, the path of the
/// `rustc-workspace-wrapper` comes first.
pub fn compile(given: &[OsString]) -> Result<ExitStatus, Error> {
    let name = given.first().and_then(|program| Path::new(program).file_stem()?.to_str());
    if let Some(Shim::MemberCompiler) = name.and_then(Shim::named) {
        return compile_member(&given[1..]);
    }
    // A build script may call the wrapper without ekstazi's variables.
    let wrapper = RunConfiguration::current().ok().and_then(|configuration| configuration.wrapper);
    let (mut command, arguments) = wrapped(wrapper.iter(), given)?;
    status_of(command.args(arguments))
}

/// The `rustc-workspace-wrapper`. `given` is the compiler and its arguments.
pub fn compile_member(given: &[OsString]) -> Result<ExitStatus, Error> {
    let configuration = RunConfiguration::current().ok();
    let wrappers = configuration.iter().flat_map(|it| it.wrapper.iter().chain(&it.workspace_wrapper));
    let (mut command, rest) = wrapped(wrappers, given)?;
    let mut arguments = CompilerArguments::expand(rest, str::to_owned);
    let described = configuration.as_ref().and_then(|it| Some((it, describe(&arguments, it)?)));
    let Some((configuration, (note_path, mut note))) = described else { return status_of(command.args(rest)) };
    let is_shared = arguments.values("-Ccodegen-units=").iter().any(|count| shared_libraries::is_marker(count));
    arguments.remove_if("-Ccodegen-units=", shared_libraries::is_marker);
    let hooks = configuration.hooks.as_ref().ok().filter(|_| takes_probes(&arguments, &note, configuration));
    note.has_probes = hooks.is_some();
    json::write(&note_path, &note)?;
    let metadata = stable_metadata(&arguments, &note, configuration);
    if hooks.is_some() {
        arguments.remove("-Cmetadata=");
        separate_incremental_cache(&mut arguments, &note.name);
        if configuration.limits_debug_information {
            debug_information::limit(&mut arguments);
        }
    }
    arguments.add_to(&mut command, &configuration.folder)?;
    if let Some(hooks) = hooks {
        command.args(probes::OPTIONS).arg(format!("-Cmetadata={metadata}"));
        link_with_hooks(&mut command, &arguments, hooks, &configuration.sysroot, &note_path);
    }
    let status = status_of::<Error>(&mut command)?;
    let library = note_path.with_file_name(format!("lib{}.rlib", note.name));
    if is_shared && status.success() && arguments.values("-Cextra-filename=").is_empty() && library.is_file() {
        shared_libraries::keep(&library).map_err(Error::file("keep a copy of", &library))?;
    }
    Ok(status)
}

/// Links a program with the runtime, and a library with probe callbacks that do nothing.
fn link_with_hooks(rustc: &mut Command, arguments: &CompilerArguments, hooks: &Hooks, sysroot: &Path, note: &Path) {
    if arguments.values("-Crelro-level=").pop().is_none_or(|level| level == "full") {
        // The probes need `-Crelro-level=partial`, which would leave the program less protected than the plain one.
        rustc.arg("-Clink-arg=-Wl,-z,now");
    }
    if arguments.values("--crate-type").iter().all(|kind| kind == "bin") {
        let linker = arguments.values("-Clinker=").pop().map(PathBuf::from);
        probes::link_through_shim(rustc, hooks, sysroot, note, linker.as_deref());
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
    let (compiler, arguments) = given
        .split_first()
        .ok_or(Error::Unsupported("the compiler shim needs a compiler as its first argument".into()))?;
    let mut programs: Vec<&OsStr> = wrappers.map(|wrapper| wrapper.as_os_str()).collect();
    programs.push(compiler);
    let mut command = Command::new(programs[0]);
    command.args(&programs[1..]);
    Ok((command, arguments))
}

/// The path and the content of the crate's note. `None` if cargo only queries the compiler, or a build script called
/// it.
fn describe(arguments: &CompilerArguments, configuration: &RunConfiguration) -> Option<(PathBuf, Compilation)> {
    let (name, folder) = (arguments.values("--crate-name").pop()?, env::current_dir().ok()?);
    let output = folder.join(arguments.values("--out-dir").pop()?);
    if arguments.values("-Cmetadata=").is_empty() || is_below_build_script() {
        return None;
    }
    let stem = format!("{name}{}", arguments.values("-Cextra-filename=").concat());
    let source = arguments.words.iter().map(Path::new).find(|word| word.extension().is_some_and(|it| it == "rs"));
    let source = folder.join(source.unwrap_or(name.as_ref()));
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let note_of = |library: &PathBuf| Compilation::path_for_library(&folder.join(library));
    let note_path = Compilation::path_for_program(&output.join(stem));
    let profile = profile::folders_to(&note_path, &configuration.build).pop().unwrap_or_default();
    let note = Compilation {
        source: exact_text::slashed(source.strip_prefix(&package).unwrap_or(name.as_ref())),
        target: arguments.values("--target").pop(),
        features: arguments.features(),
        dependencies: arguments.libraries().iter().map(note_of).collect(),
        searched: arguments.dependency_folders().iter().map(|it| folder.join(it)).collect(),
        optimised_packages: configuration.optimised.in_folder(&profile),
        has_probes: false,
        has_harness: arguments.has("--test"),
        is_optimised: arguments.is_optimised(),
        // The compiler reads the linked program to pack its debug information.
        may_defer_link: configuration.defers_links
            && arguments.values("-Csplit-debuginfo=").iter().all(|it| it == "off"),
        options: arguments.values("-l").is_empty().then(|| code_options(arguments)),
        path: note_path.clone(),
        name,
        folder,
    };
    Some((note_path, note))
}

/// A checksum of the options that change a crate's code. Those that name its files differ between checkouts.
fn code_options(arguments: &CompilerArguments) -> Checksum {
    let names_file =
        |it: &String| ["metadata=", "extra-filename=", "incremental="].iter().any(|name| it.starts_with(name));
    let options = ["-C", "-Z", "--cfg", "--edition"].into_iter().flat_map(|option| arguments.values(option));
    options.filter(|it| !names_file(it)).fold(&mut Hasher::new("options"), |all, option| all.part(option)).finish()
}

/// Whether to compile a crate with probes. Leaving them out is always safe: such code counts wherever it can be
/// reached.
fn takes_probes(arguments: &CompilerArguments, note: &Compilation, configuration: &RunConfiguration) -> bool {
    let runs_in_build =
        note.name.starts_with("build_script_") || arguments.values("--crate-type").iter().any(|it| it == "proc-macro");
    // A sanitizer intercepts the same functions as the runtime, and only the LLVM back end has the probes.
    let is_unusual = ["-Zsanitizer", "-Zcodegen-backend"].iter().any(|option| !arguments.values(option).is_empty());
    // `cargo test` builds examples only to see that they compile, so their code maps would hardly ever be read.
    let is_test = arguments.has("--test") || arguments.values("--cfg").iter().any(|it| it == "test");
    let is_example = !is_test && arguments.values("--out-dir").iter().any(|it| Path::new(it).ends_with("examples"));
    !runs_in_build && !is_example && !is_unusual && configuration.why_untraceable(note.target.as_deref()).is_none()
}

/// The compiler finds a crate's incremental cache by its metadata. Ours is the same for builds that differ only in their
/// dependencies or options, such as those for the host and for the tests, and each would discard the other's cache.
fn separate_incremental_cache(arguments: &mut CompilerArguments, name: &str) {
    if let Some(folder) = arguments.values("-Cincremental=").pop() {
        // `cargo clean -p` removes the folders whose names start like this.
        let own = Path::new(&folder).join(format!("{name}-probed{}", arguments.values("-Cextra-filename=").concat()));
        arguments.remove("-Cincremental=");
        arguments.words.push(["-Cincremental=".as_ref(), own.as_os_str()].into_iter().collect());
    }
}

/// A value for `-Cmetadata` that survives a version bump. Cargo's own includes the package's version, and changes every
/// `TypeId` and the order of stack slots.
fn stable_metadata(arguments: &CompilerArguments, note: &Compilation, configuration: &RunConfiguration) -> String {
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let mut shared = configuration.workspace.ancestors().enumerate();
    let relative_path =
        shared.find_map(|(steps, folder)| Some(format!("{steps} {}", package.strip_prefix(folder).ok()?.display())));
    let mut hasher = Hasher::new("metadata");
    hasher.part(relative_path.unwrap_or_default()).part(&note.source).part([u8::from(note.has_harness)]);
    for option in ["--crate-name", "--crate-type", "--cfg", "--target", "-Copt-level=", "-Cpanic="] {
        hasher.part(arguments.values(option).join("\n"));
    }
    format!("{:.16}", hasher.finish().to_string())
}
