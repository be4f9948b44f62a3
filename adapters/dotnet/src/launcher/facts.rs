//! What `ekstazi.targets` tells of one test project. A file of an older release may leave out any newer fact.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use ekstazi_base::relative_to;
use ekstazi_core::model::Scope;

use crate::{Error, Installation};

pub struct Facts {
    pub project: PathBuf,
    /// The solution that is being built, if MSBuild knows of one.
    pub solution: Option<PathBuf>,
    /// The folder in which the user gave the command.
    pub start: PathBuf,
    pub assembly: PathBuf,
    pub framework: String,
    /// Such as `.NETCoreApp`.
    pub family: String,
    /// The folder of the `dotnet` that built it.
    pub root: PathBuf,
    pub has_threshold: bool,
    /// Whether `dotnet pack` or `dotnet publish` started the build.
    pub is_release: bool,
    /// What VSTest would start.
    pub console: PathBuf,
    /// What Microsoft.Testing.Platform would start.
    pub program: PathBuf,
    execution: String,
}

impl Facts {
    /// They are a hook's first argument.
    pub fn read(arguments: &[OsString]) -> Result<Self, Error> {
        let bytes = arguments.first().and_then(|word| BASE64_STANDARD.decode(word.as_encoded_bytes()).ok());
        let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
        let fact = |name: &str| {
            text.lines().find_map(|line| line.trim_start().strip_prefix(name)?.strip_prefix('=')).unwrap_or_default()
        };
        if fact("project").is_empty() {
            return Err(misuse());
        }
        let parts = [fact("framework"), fact("configuration"), fact("runtime")];
        Ok(Self {
            project: fact("project").into(),
            solution: Some(PathBuf::from(fact("solution"))).filter(|path| path.is_absolute()),
            start: dunce::canonicalize(fact("start")).unwrap_or_else(|_| fact("start").into()),
            assembly: fact("assembly").into(),
            framework: fact("framework").to_owned(),
            family: fact("family").to_owned(),
            root: fact("root").into(),
            has_threshold: !fact("threshold").is_empty(),
            is_release: ["packing", "publishing"].iter().any(|name| fact(name).eq_ignore_ascii_case("true")),
            console: fact("console").into(),
            program: fact("program").into(),
            execution: parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", "),
        })
    }

    pub fn installation(&self) -> Installation {
        Installation { root: self.root.clone() }
    }

    pub fn scope(&self, root: &Path) -> Scope {
        let project = dunce::canonicalize(&self.project).unwrap_or_else(|_| self.project.clone());
        Scope::new("dotnet", &relative_to(&project, root), &self.execution)
    }
}

pub fn misuse() -> Error {
    Error::Unsupported("only MSBuild starts this hook; use `dotnet test`".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Facts, Error> {
        Facts::read(&[BASE64_STANDARD.encode(text).into()])
    }

    #[test]
    fn a_project_beside_the_root_has_the_same_scope_in_every_checkout() {
        let scope = read("project=/job@2/tests/A.csproj").unwrap().scope(Path::new("/job@2/src"));
        assert_eq!(scope.module, "../tests/A.csproj");
    }

    #[test]
    fn facts_may_be_missing_or_unknown() {
        let facts = read("\r\n  project=/a b/é=;.csproj\r\n  solution=*Undefined*\r\n  later=1\r\n").unwrap();
        assert_eq!((facts.project, facts.solution, facts.is_release), ("/a b/é=;.csproj".into(), None, false));
        assert!(read("project=/a\npacking=True").unwrap().is_release);
        assert!(read("").is_err() && Facts::read(&["?".into()]).is_err() && Facts::read(&[]).is_err());
    }
}
