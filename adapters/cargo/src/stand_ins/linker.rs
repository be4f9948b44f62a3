//! Links a program with the runtime, and reads its objects before the compiler deletes them.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fs};

use super::{Arguments, status_of};
use crate::Error;
use crate::code::{LinkLine, survey};
use crate::compilation::Crates;

/// They name the user's linker, the runtime, the compiler's own folder and the note of the crate.
pub const VARIABLES: [&str; 4] = ["EKSTAZI_LINKER", "EKSTAZI_RUNTIME", "EKSTAZI_SYSROOT", "EKSTAZI_CRATE"];

pub fn link(given: &[OsString]) -> Result<ExitStatus, Error> {
    let [Some(linker), Some(runtime), Some(sysroot), Some(note)] =
        VARIABLES.map(|it| env::var_os(it).map(PathBuf::from))
    else {
        return Err(Error::Unsupported("only the compiler, under `ekstazi run`, may start this".into()));
    };
    let unescape = |line: &str| line.split("\\\\").map(|part| part.replace('\\', "")).collect::<Vec<_>>().join("\\");
    let line = LinkLine::parse(&Arguments::expand(given, unescape).words, &sysroot);
    // The map needs the symbols, which change nothing that the program does.
    let words = given.iter().filter(|word| *word != "-Wl,--strip-all");
    let obstacle = if line.is_static {
        "it is linked statically, so that no hook can stand in front of the C library".to_owned()
    } else {
        let mut command = Command::new(&linker);
        let output = command.arg(&runtime).args(words.clone()).output().map_err(Error::start(&command))?;
        match output.status.success().then(|| survey(&line, &Crates::below(&note), &runtime)) {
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
    leave(&note, &obstacle)?;
    let stub = runtime.with_file_name("stub.o");
    status_of(Command::new(&linker).arg(stub).args(given))
}

/// Leaves the reason why a program has no map, for its run to show.
fn leave(note: &Path, obstacle: &str) -> Result<(), Error> {
    let path = note.with_extension("obstacle");
    fs::write(&path, obstacle).map_err(Error::file("write", &path))
}
