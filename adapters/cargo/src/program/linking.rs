//! Links a program with the runtime and appends its code map, at once or when the program is needed.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fs};

use ekstazi_adapter::status_of;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::code_map::{self, Checksums};
use super::compilation::Compilation;
use super::crates::Crates;
use super::deferred;
use super::executable::mapped;
use super::link::{LastLink, LinkLine, Objects, Runtime, add_code_map};
use super::needs::Needs;
use crate::Error;

/// The user's linker, with what ekstazi adds to each link.
#[derive(Clone, Serialize, Deserialize)]
pub struct Linker {
    pub program: PathBuf,
    /// The object that is linked in.
    pub runtime: PathBuf,
    pub sysroot: PathBuf,
    /// The compiler adds its own tools to `PATH`.
    pub search_path: OsString,
}

/// The command of a deferred link.
#[derive(Serialize, Deserialize)]
struct Kept {
    linker: Linker,
    words: Vec<Word>,
}

#[derive(Serialize, Deserialize)]
enum Word {
    Plain(OsString),
    /// The name of a kept input. The target folder may have moved by the time of the link.
    Input(OsString),
    Output,
}

/// One call of the linker.
pub struct Link<'a> {
    pub linker: &'a Linker,
    /// The arguments, and the same with each response file replaced by its words.
    pub given: &'a [OsString],
    pub expanded: &'a [OsString],
    /// The path of the crate's note.
    pub note: &'a Path,
    /// The linker shim, which a placeholder starts. Without it the link is not deferred.
    pub shim: Option<&'a Path>,
}

impl Link<'_> {
    /// A program that cannot be traced is linked with probe callbacks that do nothing.
    pub fn run(&self) -> Result<ExitStatus, Error> {
        let line = LinkLine::parse(self.expanded, &self.linker.sysroot);
        let Err(why_unmapped) = self.run_with_runtime(&line) else { return Ok(ExitStatus::default()) };
        let path = Compilation::path_of_link_failure(self.note);
        fs::write(&path, why_unmapped.to_string()).map_err(Error::file("write", &path))?;
        status_of(self.command().arg(self.linker.runtime.with_file_name("stub.o")).args(self.given))
    }

    fn run_with_runtime(&self, line: &LinkLine) -> Result<(), Error> {
        let runtime = Runtime::read(&self.linker.runtime)?;
        if line.is_static && runtime.wrapped.is_empty() {
            let why = "it is linked statically, so its calls of the C library cannot be intercepted";
            return Err(Error::Unsupported(why.to_owned()));
        }
        let (crates, linker) = (Crates::below(self.note), &self.linker.program);
        let files: Vec<_> = line.inputs.iter().map(|path| mapped(path)).collect::<Result<_, _>>()?;
        // The process is about to end or to wait, and freeing these piece by piece is slow.
        let objects = std::mem::ManuallyDrop::new(Objects::read(line, &files, &crates, &runtime)?);
        // A command that needs a response file is too long to be repeated without it.
        let shim = self.shim.filter(|_| crates.root().may_defer_link && self.given == self.expanded);
        let mut foreseen = None;
        if let Some(((shim, last), needs)) = shim.zip(LastLink::read(self.note)).zip(Needs::read(self.note)) {
            foreseen = last.foresee(&objects, linker);
            let idle = foreseen.as_mut().filter(|it| needs.are_met_by(&it.checksums) && last.vouches_for(&objects, it));
            if idle.is_some_and(|analysis| self.defer(line, &objects, &mut analysis.checksums, shim)) {
                std::mem::forget(foreseen);
                return Ok(());
            }
        }
        LastLink::forget(self.note);
        // The code map needs the symbols. Keeping them does not change what the program does.
        let words = self.given.iter().filter(|word| *word != "-Wl,--strip-all");
        let mut command = self.command();
        command.args(runtime.wrapped.iter().map(|name| format!("-Wl,--wrap={name}")));
        let output = command.arg(&self.linker.runtime).args(words).output().map_err(Error::start(&command))?;
        if !output.status.success() {
            let why = "it does not link with the runtime, perhaps since it defines a function of the C library";
            return Err(Error::Unsupported(why.to_owned()));
        }
        let analysis = std::mem::ManuallyDrop::new(add_code_map(&objects, &line.output, foreseen)?);
        // A linker that warns must be heard each time.
        if output.stdout.is_empty() && output.stderr.is_empty() {
            LastLink::of(&objects, &analysis, linker).inspect(|link| link.write(self.note));
        }
        _ = io::stdout().write_all(&output.stdout).and(io::stderr().write_all(&output.stderr));
        Ok(())
    }

    /// Leaves a placeholder, and returns whether it could.
    fn defer(&self, line: &LinkLine, objects: &Objects, checksums: &mut Checksums, shim: &Path) -> bool {
        let word = |word: &OsString| match Path::new(word) {
            path if path == line.output => Word::Output,
            path if line.inputs.iter().any(|it| it == path) => Word::Input(path.file_name().unwrap_or(word).into()),
            _ => Word::Plain(word.clone()),
        };
        let kept = Kept { linker: self.linker.clone(), words: self.expanded.iter().map(word).collect() };
        checksums.is_foreseen = true;
        let trailer = code_map::trailer(checksums, &objects.unlinked_structure());
        checksums.is_foreseen = false;
        let done = trailer.and_then(|trailer| deferred::put_off(&line.output, &line.inputs, &kept, shim, &trailer));
        done.inspect_err(|_| deferred::discard(&line.output)).is_ok()
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.linker.program);
        command.env("PATH", &self.linker.search_path);
        command
    }
}

/// Links a program if its link was deferred. The linker's messages go to the standard streams.
pub fn catch_up(program: &Path) -> Result<(), Error> {
    let link = |kept: Kept, output: &Path| {
        let word = |word| match word {
            Word::Plain(word) => word,
            Word::Input(name) => deferred::folder_of(program).join(name).into(),
            Word::Output => output.into(),
        };
        let (words, note) = (Vec::from_iter(kept.words.into_iter().map(word)), Compilation::path_for_program(program));
        Ok(Link { linker: &kept.linker, given: &words, expanded: &words, note: &note, shim: None }.run()?.success())
    };
    if deferred::is_placeholder(program) && !deferred::carry_out(program, link)? {
        return Err(Error::Unsupported(format!("cannot link {}; the next run builds it anew", program.display())));
    }
    Ok(())
}

/// Links each program in cargo's `build` folder whose link was deferred. One that fails is left for cargo to build anew.
pub fn catch_up_all(build: &Path) {
    deferred::all_in(build).par_iter().for_each(|program| _ = catch_up(program));
}

impl Linker {
    /// As the linker shim finds it, given the values that the compiler shim passed on.
    pub fn new(program: PathBuf, runtime: PathBuf, sysroot: PathBuf) -> Self {
        Self { program, runtime, sysroot, search_path: env::var_os("PATH").unwrap_or_default() }
    }
}
