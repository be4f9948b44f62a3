//! The `dotnet` processes above this one. Their command lines tell what neither MSBuild nor a test platform hands on.

use std::ffi::OsString;
use std::fs::File;
use std::path::Path;

use ekstazi_base::os::Process;

use super::words;

/// The nearest comes first. A system without `/proc` shows none.
pub struct Callers(Vec<Caller>);

pub struct Caller {
    process: u32,
    /// The program and its arguments.
    pub words: Vec<OsString>,
}

impl Callers {
    pub fn find() -> Self {
        Self(Process::self_and_ancestors().skip(1).filter_map(Caller::of).collect())
    }

    pub fn dotnet_test(&self) -> Option<&Caller> {
        self.0.iter().find(|caller| caller.verb().is_some_and(|verb| verb == "test"))
    }

    /// Whether the tests run on the way to a package or a deployment.
    pub fn make_a_release(&self) -> bool {
        self.0.iter().any(Caller::makes_a_release)
    }
}

impl Caller {
    fn of(process: Process) -> Option<Self> {
        let words = process.words();
        (Path::new(words.first()?).file_stem()? == "dotnet").then_some(Self { process: process.0, words })
    }

    /// Whether it was given an option of this name, in a response file too.
    pub fn has(&self, name: &str) -> bool {
        let given = self.words.iter().map(|word| word.to_string_lossy().into());
        let given = words::expanded(given, Path::new(&format!("/proc/{}/cwd", self.process)));
        given.iter().filter_map(|word| words::option(word)).any(|(option, _)| option == name)
    }

    /// Its standard error, if that is a terminal or a pipe. In a file it would write over what we add.
    #[cfg(unix)]
    pub fn console(&self) -> Option<File> {
        use rustix::fs::{Mode, OFlags, fcntl_setfl, open};

        let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let console = File::from(open(format!("/proc/{}/fd/2", self.process), flags, Mode::empty()).ok()?);
        fcntl_setfl(&console, OFlags::empty()).ok()?;
        (!console.metadata().ok()?.is_file()).then_some(console)
    }

    /// Makes its console this process's standard error, and gives the one before.
    #[cfg(unix)]
    pub fn share_console(&self) -> Option<File> {
        let own = std::os::fd::AsFd::as_fd(&std::io::stderr()).try_clone_to_owned().ok()?;
        rustix::stdio::dup2_stderr(self.console()?).ok().map(|()| own.into())
    }

    #[cfg(not(unix))]
    pub fn console(&self) -> Option<File> {
        _ = self.process;
        None
    }

    #[cfg(not(unix))]
    pub fn share_console(&self) -> Option<File> {
        None
    }

    /// In lower case.
    fn arguments(&self) -> impl Iterator<Item = String> {
        self.words.iter().skip(1).map(|word| word.to_string_lossy().to_lowercase())
    }

    fn verb(&self) -> Option<String> {
        self.arguments().find(|word| !word.starts_with('-'))
    }

    fn makes_a_release(&self) -> bool {
        let is_release = |name: &str| ["pack", "publish"].contains(&name);
        let is_target = |option: &str| {
            option.strip_prefix(['-', '/']).is_some_and(|name| ["t", "target", "-t", "-target"].contains(&name))
        };
        let words: Vec<String> = self.arguments().collect();
        let joined = words.iter().filter_map(|word| word.split_once([':', '=']));
        let apart = words.windows(2).map(|pair| (&*pair[0], &*pair[1]));
        let lists = joined.chain(apart).filter(|(option, _)| is_target(option));
        self.verb().is_some_and(|verb| is_release(&verb))
            || lists.flat_map(|(_, targets)| targets.split([';', ',', ':', '"'])).any(is_release)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_is_known_by_its_verb_or_its_targets() {
        let is_release =
            |line: &str| Caller { process: 0, words: line.split(' ').map(Into::into).collect() }.makes_a_release();
        for line in ["dotnet pack", "dotnet -d publish", "dotnet msbuild /t:VSTest;Pack", "dotnet build -t App:Publish"]
        {
            assert!(is_release(line), "{line}");
        }
        for line in ["dotnet test pack", "dotnet msbuild -t:VSTest -p:Mode=Pack", "dotnet test -t Packing"] {
            assert!(!is_release(line), "{line}");
        }
    }
}
