//! The `dotnet` processes among this process's ancestors. Their command lines have options that neither MSBuild nor the
//! test platform passes on.

use std::ffi::OsString;
use std::fs::File;
use std::path::Path;

use ekstazi_base::os::Process;

use super::words;
use crate::os;

/// The nearest comes first.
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

    /// `pack` or `publish`, if the tests run as a part of that command or target.
    pub fn release(&self) -> Option<String> {
        self.0.iter().find_map(Caller::release)
    }
}

impl Caller {
    fn of(process: Process) -> Option<Self> {
        let words = process.words();
        (Path::new(words.first()?).file_stem()? == "dotnet").then_some(Self { process: process.0, words })
    }

    /// Whether it has an option of this name, on its command line or in a response file.
    pub fn has(&self, name: &str) -> bool {
        let given = self.words.iter().map(|word| word.to_string_lossy().into());
        let given = words::expanded(given, &os::current_folder_of(self.process));
        given.iter().filter_map(|word| words::option(word)).any(|(option, _)| option == name)
    }

    /// Its standard error, if that is a terminal or a pipe.
    pub fn console(&self) -> Option<File> {
        os::console_of(self.process)
    }

    /// Redirects this process's standard error to the caller's console, and returns the previous standard error.
    pub fn share_console(&self) -> Option<File> {
        os::replace_standard_error(&self.console()?)
    }

    /// Its arguments, in lower case.
    fn arguments(&self) -> impl Iterator<Item = String> {
        self.words.iter().skip(1).map(|word| word.to_string_lossy().to_lowercase())
    }

    fn verb(&self) -> Option<String> {
        self.arguments().find(|word| !word.starts_with('-'))
    }

    fn release(&self) -> Option<String> {
        let is_release = |name: &str| ["pack", "publish"].contains(&name);
        let is_target = |option: &str| {
            option.strip_prefix(['-', '/']).is_some_and(|name| ["t", "target", "-t", "-target"].contains(&name))
        };
        let words: Vec<String> = self.arguments().collect();
        let joined = words.iter().filter_map(|word| word.split_once([':', '=']));
        let apart = words.windows(2).map(|pair| (&*pair[0], &*pair[1]));
        let lists = joined.chain(apart).filter(|(option, _)| is_target(option));
        let mut targets = lists.flat_map(|(_, targets)| targets.split([';', ',', ':', '"']));
        self.verb().filter(|verb| is_release(verb)).or_else(|| targets.find(|it| is_release(it)).map(Into::into))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_is_known_by_its_verb_or_its_targets() {
        let is_release =
            |line: &str| Caller { process: 0, words: line.split(' ').map(Into::into).collect() }.release().is_some();
        for line in ["dotnet pack", "dotnet -d publish", "dotnet msbuild /t:VSTest;Pack", "dotnet build -t App:Publish"]
        {
            assert!(is_release(line), "{line}");
        }
        for line in ["dotnet test pack", "dotnet msbuild -t:VSTest -p:Mode=Pack", "dotnet test -t Packing"] {
            assert!(!is_release(line), "{line}");
        }
    }
}
