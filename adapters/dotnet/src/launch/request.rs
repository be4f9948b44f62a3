//! The request in which `ekstazi.targets` describes one test project. Projects commit that file, so any field may be
//! missing.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use ekstazi_base::relative_to;
use ekstazi_core::model::Scope;

use crate::error::Error;
use crate::toolchain::Installation;

pub struct Request {
    pub project: PathBuf,
    /// The solution that is being built, if MSBuild knows of one.
    pub solution: Option<PathBuf>,
    /// The folder in which the user gave the command.
    pub start: PathBuf,
    pub assembly: PathBuf,
    pub framework: String,
    /// Such as `.NETCoreApp`.
    pub family: String,
    /// The folder of the `dotnet` that built the project.
    pub root: PathBuf,
    /// Whether coverlet.msbuild has a coverage threshold.
    pub has_threshold: bool,
    /// `pack` or `publish`, if that `dotnet` command started the build.
    pub release: Option<&'static str>,
    /// What VSTest would start.
    pub console: PathBuf,
    /// What Microsoft.Testing.Platform would start.
    pub program: PathBuf,
    execution: String,
}

impl Request {
    /// Decodes the request, which is the hook's first argument.
    pub fn read(arguments: &[OsString]) -> Result<Self, Error> {
        let bytes = arguments.first().and_then(|word| BASE64_STANDARD.decode(word.as_encoded_bytes()).ok());
        let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
        let field = |name: &str| {
            text.lines().find_map(|line| line.trim_start().strip_prefix(name)?.strip_prefix('=')).unwrap_or_default()
        };
        if field("project").is_empty() {
            return Err(misuse());
        }
        let is_true = |name: &str| field(name).eq_ignore_ascii_case("true");
        let release = if is_true("packing") { Some("pack") } else { is_true("publishing").then_some("publish") };
        let parts = [field("framework"), field("configuration"), field("runtime")];
        Ok(Self {
            project: field("project").into(),
            solution: Some(PathBuf::from(field("solution"))).filter(|path| path.is_absolute()),
            start: dunce::canonicalize(field("start")).unwrap_or_else(|_| field("start").into()),
            assembly: field("assembly").into(),
            framework: field("framework").to_owned(),
            family: field("family").to_owned(),
            root: field("root").into(),
            has_threshold: !field("threshold").is_empty(),
            release,
            console: field("console").into(),
            program: field("program").into(),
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

    fn read(text: &str) -> Result<Request, Error> {
        Request::read(&[BASE64_STANDARD.encode(text).into()])
    }

    #[test]
    fn a_project_beside_the_root_has_the_same_scope_in_every_checkout() {
        let scope = read("project=/job@2/tests/A.csproj").unwrap().scope(Path::new("/job@2/src"));
        assert_eq!(scope.module, "../tests/A.csproj");
    }

    #[test]
    fn fields_may_be_missing_or_unknown() {
        let request = read("\r\n  project=/a b/é=;.csproj\r\n  solution=*Undefined*\r\n  later=1\r\n").unwrap();
        assert_eq!((request.project, request.solution, request.release), ("/a b/é=;.csproj".into(), None, None));
        assert_eq!(read("project=/a\npacking=True").unwrap().release, Some("pack"));
        assert!(read("").is_err() && Request::read(&["?".into()]).is_err() && Request::read(&[]).is_err());
    }
}
