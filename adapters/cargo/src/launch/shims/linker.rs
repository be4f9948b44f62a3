//! The linker shim. It links a program with the runtime, and reads its objects before the compiler deletes them. Of a
//! doctest's program it notes the functions.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ekstazi_adapter::status_of;
use ekstazi_base::{Checksum, json};

use crate::Error;
use crate::launch::command::compiler_arguments::CompilerArguments;
use crate::launch::shim_names::Shim;
use crate::program::deferred;
use crate::program::link::{DoctestProgram, LinkLine};
use crate::program::linking::{self, Link, Linker};
use crate::program::probes::{FOR_DOCTESTS, LINKER_VARIABLES};

/// Links with the user's linker. A placeholder calls it too, to have its program linked and started.
pub fn link(given: &[OsString]) -> Result<ExitStatus, Error> {
    if let [first, program, arguments @ ..] = given
        && first == deferred::START
    {
        let program = dunce::canonicalize(program).map_err(Error::file("find", program.as_ref()))?;
        linking::catch_up(&program)?;
        return status_of(Command::new(program).args(arguments));
    }
    let unescape = |line: &str| line.split("\\\\").map(|part| part.replace('\\', "")).collect::<Vec<_>>().join("\\");
    let expanded = CompilerArguments::expand(given, unescape).words;
    let for_doctests = expanded.iter().filter_map(|word| word.to_str()?.strip_prefix(FOR_DOCTESTS));
    if let [linker, sysroot, folder, library] = Vec::from_iter(for_doctests)[..] {
        let words =
            Vec::from_iter(expanded.iter().filter(|it| !it.to_string_lossy().starts_with(FOR_DOCTESTS)).cloned());
        let status = status_of::<Error>(Command::new(linker).args(&words))?;
        // Without a description, each doctest depends on all functions.
        if let Some(program) = DoctestProgram::read(&LinkLine::parse(&words, sysroot.as_ref()), library) {
            _ = json::write(
                &Path::new(folder).join(Checksum::of(program.path.as_os_str().as_encoded_bytes()).to_string()),
                &program,
            );
        }
        return Ok(status);
    }
    let [Some(linker), Some(runtime), Some(sysroot), Some(note)] =
        LINKER_VARIABLES.map(|it| env::var_os(it).map(PathBuf::from))
    else {
        return Err(Error::Unsupported(
            "the linker shim works only when the compiler starts it under `ekstazi run`".into(),
        ));
    };
    // On a file system without locks, a deferred link could not be carried out.
    let (program, shim) = (note.with_extension(""), Shim::Linker.path().ok());
    let lock = deferred::lock(&program);
    deferred::discard(&program);
    let (linker, shim) = (Linker::new(linker, runtime, sysroot), shim.filter(|_| lock.is_ok()));
    Link { linker: &linker, given, expanded: &expanded, note: &note, shim: shim.as_deref() }.run()
}
