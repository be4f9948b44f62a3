//! Checks, once for each runtime version, that every hook in the runtime is reached. Precompiled code may have inlined
//! a hooked method, and would then bypass the hook.

use std::path::Path;

use ekstazi_adapter::hook_cache;
use semver::Version;

use super::instructions::{self, Instructions};
use super::log::files;
use crate::error::Error;
use crate::os;
use crate::program::Program;
use crate::program::state::SharedState;
use crate::toolchain::{Hooks, Installation};

/// The ends of the lines that `SelfTest.cs` must leave in the log, with `{}` for its folder.
const EXPECTED: [&str; 34] = [
    "file\treplace\tfile\t{}/replaced",
    "file\tread\tfile\t{}/replaced",
    "file\tread\tfile\t{}/copied",
    "file\tread\tfile\t{}/moved",
    "\tabsent\t{}/absent",
    "file\tlist\tfolder\t{}",
    "use\town\tvariable\tSELF_TEST",
    "use\town\tvariables\t",
    "use\town\tresource\tEkstazi.SelfTest/absent",
    "use\town\tresource-listing\tEkstazi.SelfTest",
    "use\town\ttypes\tEkstazi.SelfTest",
    "use\town\ttype\tAbsent",
    "use\town\ttype\tAbsentInAssembly",
    "use\town\ttype\tAbsentInModule",
    "use\town\tlibrary\tSystem.Runtime",
    "use\town\tlibrary\tSystem.Diagnostics.Process",
    "use\town\ttranslation\tEkstazi.SelfTest//Absent",
    "asked\tEkstazi.Methods\tpublic methods",
    "asked\tEkstazi.Methods\tmethods",
    "asked\tEkstazi.Methods\tmethod Any",
    "reflected\tEkstazi.Methods\tfields",
    "asked\tEkstazi.Constructors\tconstructors",
    "asked\tEkstazi.Properties\tproperties",
    "asked\tEkstazi.Fields\tfields",
    "asked\tEkstazi.Events\tproperties",
    "asked\tEkstazi.Nested\tnested types",
    "asked\tEkstazi.Handles\tmethod Any",
    "use\town\ttype-bytes\tthe project",
    "use\town\tmodule\t",
    "use\town\tversion\tEkstazi.SelfTest",
    "use\town\tinformational-version\t1",
    "use\town\tfile-version\t1",
    "sized\t{}/sized.json",
    "resolve\tlocalhost",
];

/// The verbs that must be in the log too, whatever follows them.
const EXPECTED_VERBS: [&str; 6] = ["code", "built", "spawn", "bind", "connect", "send"];

const TABLE: &str = include_str!("../../hooks/profiler/hooks.txt");

/// The result is cached. A cached failure is tested again only with `retry`.
pub fn check(hooks: &Hooks, installation: &Installation, version: &Version, retry: bool) -> Result<(), Error> {
    let cached = hooks.folder.join(format!("verdict-{version}.txt"));
    let failure = hook_cache::cached_self_test(&cached, retry, |scratch| run(hooks, installation, version, scratch))?;
    if failure.is_empty() { Ok(()) } else { Err(Error::SelfTest { version: version.to_string(), failure }) }
}

/// Runs the self-test. Returns what went wrong, or an empty string.
fn run(hooks: &Hooks, installation: &Installation, version: &Version, folder: &Path) -> Result<String, Error> {
    let assembly = hooks.self_test();
    let host = assembly.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let program = Program::read(std::slice::from_ref(&assembly), folder)?;
    let instructions = Instructions { hosts: &[host], is_self_test: true, ..Instructions::default() };
    instructions::write(folder, &program, &SharedState::of(&program)?, &instructions)?;
    let (attachment, mut dotnet) = (hooks.attach(folder)?, installation.command());
    dotnet.args(["exec", "--fx-version", &version.to_string(), "--roll-forward", "Disable", "--runtimeconfig"]);
    dotnet.arg(hooks.managed().with_extension("runtimeconfig.json")).arg(assembly).arg(folder);
    // The result is cached for the runtime, so it must not depend on this run's environment.
    dotnet.env_clear().env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1").env("DOTNET_LTTNG", "0");
    dotnet.envs(os::NEEDED_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    let output = dotnet.envs(attachment.variables.clone()).output().map_err(Error::start(&dotnet))?;
    if !output.status.success() {
        return Ok(format!(
            "{}, {}",
            output.status,
            String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default()
        ));
    }
    let text = files::texts_in(folder)?.concat();
    if let Some(why) = text.lines().find_map(|line| line.split_once("\tdoubt\t")) {
        return Ok(why.1.to_owned());
    }
    let escaped = |path: &Path| ekstazi_base::lines::join([path.to_string_lossy()]).trim_end().to_owned();
    let (inside, folder) = (escaped(&folder.join("")), escaped(folder));
    let has = |end: &&str| text.contains(&(end.replace("{}/", &inside).replace("{}", &folder) + "\n"));
    if let Some(method) = unreached_hook(&text) {
        return Ok(format!("the hook in {method} is never reached"));
    }
    let missing_verb = EXPECTED_VERBS.into_iter().find(|verb| !text.contains(&format!("\t{verb}\t")));
    let missing = EXPECTED.into_iter().find(|end| !has(end)).or(missing_verb);
    Ok(missing.map_or_else(String::new, |line| format!("its log lacks `{}`", line.replace('\t', " ").trim())))
}

/// The first hook in `System.Private.CoreLib` that the log does not report as reached. The `boot` hook is not checked,
/// since there would be no log without it.
fn unreached_hook(log: &str) -> Option<&'static str> {
    let section = TABLE.lines().zip(1..).skip_while(|(line, _)| *line != "[System.Private.CoreLib]").skip(1);
    let hooks = section.take_while(|(line, _)| !line.starts_with('['));
    let mut hooks = hooks.filter(|(line, _)| line.starts_with(|first: char| first.is_ascii_digit()));
    let is_reached = |number: usize| log.contains(&format!("\thook\t{number}\n"));
    let alternatives =
        |number: usize| TABLE.lines().zip(1..).skip(number).take_while(|(line, _)| line.starts_with("or "));
    let (line, _) =
        hooks.find(|&(_, number)| !is_reached(number) && !alternatives(number).any(|it| is_reached(it.1)))?;
    line.split(' ').nth(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hook_that_the_log_lacks_is_named() {
        let log_without = |lacking: &str| -> String {
            let lines = TABLE.lines().zip(1..).filter(|(line, _)| !line.contains(lacking));
            lines.map(|(_, number)| format!("0\t0\thook\t{number}\n")).collect()
        };
        assert_eq!(unreached_hook(&log_without("NUnit")), None);
        assert_eq!(unreached_hook(&log_without("GetFileName")), Some("System.Diagnostics.StackFrame::GetFileName"));
    }
}
