//! The linker shim. It links a program with the runtime, and reads its objects before the compiler deletes them.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::{env, fs};

use ekstazi_adapter::status_of;

use crate::Error;
use crate::launch::command::compiler_arguments::CompilerArguments;
use crate::program::compilation::Compilation;
use crate::program::crates::Crates;
use crate::program::link::{LinkLine, add_code_map};
use crate::program::probes::LINKER_VARIABLES;

/// Links with the user's linker. A program that cannot be traced is linked with probe callbacks that do nothing.
pub fn link(given: &[OsString]) -> Result<ExitStatus, Error> {
    let [Some(linker), Some(runtime), Some(sysroot), Some(note)] =
        LINKER_VARIABLES.map(|it| env::var_os(it).map(PathBuf::from))
    else {
        return Err(Error::Unsupported(
            "the linker shim works only when the compiler starts it under `ekstazi run`".into(),
        ));
    };
    let unescape = |line: &str| line.split("\\\\").map(|part| part.replace('\\', "")).collect::<Vec<_>>().join("\\");
    let line = LinkLine::parse(&CompilerArguments::expand(given, unescape).words, &sysroot);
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
