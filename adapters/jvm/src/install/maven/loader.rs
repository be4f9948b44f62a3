//! `ekstazi hook maven-extension`, which the loader jar calls to get the extension that matches this binary.

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

use ekstazi_adapter::AdapterError;
use ekstazi_base::user_cache;

use crate::build_tool::maven::command_line::CommandLine;
use crate::build_tool::maven::installation::Installation;
use crate::build_tool::maven::version;
use crate::toolchain::{self, Hook};

/// The name under which the binary answers.
pub const NAME: &str = "ekstazi-maven-extension";

/// Prints the extension's path. An old loader may call a newer binary, so the meaning of the arguments never changes.
pub fn answer(arguments: &[OsString]) -> Result<(), AdapterError> {
    let [version, home, java_home, options @ ..] = arguments else {
        return Err("it takes Maven's version, Maven's home, the JVM's home, and Maven's options".into());
    };
    let maven =
        Installation { version: version.to_string_lossy().into(), home: home.into(), java_home: java_home.into() };
    version::check_maven(&maven.version)?;
    let command = [&[Path::new(home).join("bin").join("mvn").into()], options].concat();
    let (line, cache) = (CommandLine::new(&env::current_dir()?, &command, |_| None), user_cache()?);
    let ensure = |hook| toolchain::ensure(hook, &cache, || maven.tools(hook, &line));
    ensure(Hook::Agent)?;
    Ok(writeln!(io::stdout(), "{}", ensure(Hook::Maven)?.display())?)
}
