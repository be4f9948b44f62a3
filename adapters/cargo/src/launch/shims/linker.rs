//! The linker shim. It links a program with the runtime, and reads its objects before the compiler deletes them. Of a
//! doctest's program it notes the functions.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fs};

use ekstazi_adapter::status_of;
use ekstazi_base::{Checksum, json};

use crate::Error;
use crate::launch::command::compiler_arguments::CompilerArguments;
use crate::program::compilation::Compilation;
use crate::program::crates::Crates;
use crate::program::link::{DoctestProgram, LinkLine, add_code_map};
use crate::program::probes::{FOR_DOCTESTS, LINKER_VARIABLES};

/// Links with the user's linker. A program that cannot be traced is linked with probe callbacks that do nothing.
pub fn link(given: &[OsString]) -> Result<ExitStatus, Error> {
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
    let line = LinkLine::parse(&expanded, &sysroot);
    // The code map needs the symbols. Keeping them does not change what the program does.
    let words = given.iter().filter(|word| *word != "-Wl,--strip-all");
    let why_unmapped = if line.is_static {
        "it is linked statically, so its calls of the C library cannot be intercepted".to_owned()
    } else {
        let mut command = Command::new(&linker);
        let output = command.arg(&runtime).args(words.clone()).output().map_err(Error::start(&command))?;
        match output.status.success().then(|| add_code_map(&line, &Crates::below(&note), &runtime)) {
            Some(Ok(())) => {
                _ = io::stdout().write_all(&output.stdout).and(io::stderr().write_all(&output.stderr));
                return Ok(output.status);
            }
            Some(Err(error)) => error.to_string(),
            None => {
                "it does not link with the runtime, perhaps since it defines a function of the C library".to_owned()
            }
        }
    };
    let path = Compilation::path_of_link_failure(&note);
    fs::write(&path, why_unmapped).map_err(Error::file("write", &path))?;
    let stub = runtime.with_file_name("stub.o");
    status_of(Command::new(&linker).arg(stub).args(given))
}
