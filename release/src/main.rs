//! Makes the packages of a release, and publishes none. `docs/design/release.md` describes them.

mod arguments;
mod binary;
mod checksums;
mod compiler;
mod container;
mod error;
mod files;
mod packages;
mod platform;
mod release;
mod tool;

use std::process::ExitCode;

use clap::Parser;

use arguments::Arguments;
use binary::Binary;
use error::Error;
use release::Release;

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> Result<(), Error> {
    // A file of an earlier release must not be published with this one.
    if arguments.out.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::OutputInUse(arguments.out.clone()));
    }
    let files = if arguments.binaries.is_empty() { compiler::build_all()? } else { arguments.binaries.clone() };
    let binaries = files.iter().map(|(platform, path)| Binary::read(platform, path)).collect::<Result<_, _>>()?;
    let release = Release::new(binaries, &arguments.out)?;
    for shortfall in release.shortfalls() {
        if arguments.complete {
            return Err(Error::Incomplete(shortfall));
        }
        eprintln!("warning: {shortfall}");
    }
    for kind in arguments.kinds() {
        for file in kind.make(&release)? {
            println!("{}", file.display());
        }
    }
    Ok(())
}
