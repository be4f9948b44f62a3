//! The projects of a build, and the folder above them all.

use std::fs;
use std::path::{Path, PathBuf};

use ekstazi_base::text;
use quick_xml::events::Event;
use quick_xml::{Reader, XmlVersion};

use crate::error::Error;
use crate::toolchain::Hooks;
use crate::toolchain::projects::{PROJECTS, has_extension};

pub struct Layout {
    /// The folder for `ekstazi.targets`. It is above the root if the solution names a project outside its own folder.
    pub top: PathBuf,
    /// The projects that the solutions name, inside the repository.
    pub projects: Vec<PathBuf>,
    /// The projects outside the repository, where `init` changes nothing.
    pub outside_projects: Vec<PathBuf>,
}

impl Layout {
    pub fn of(root: &Path) -> Result<Self, Error> {
        let mut named = Vec::new();
        for entry in fs::read_dir(root).map_err(Error::file("list", root))?.flatten() {
            named.extend(projects_in(&entry.path())?);
        }
        let found = named.iter().filter_map(|name| dunce::canonicalize(root.join(name.replace('\\', "/"))).ok());
        let mut all: Vec<PathBuf> = found.filter(|path| has_extension(path, &PROJECTS)).collect();
        all.sort();
        all.dedup();
        let repository_of = |path: &Path| path.ancestors().find(|it| it.join(".git").exists()).map(Path::to_owned);
        let repository = repository_of(root);
        let limit = repository.as_deref().unwrap_or(root);
        let (projects, outside_projects): (Vec<_>, _) =
            all.into_iter().partition(|project| project.starts_with(limit) && repository_of(project) == repository);
        let above = || root.ancestors().take_while(|folder| folder.starts_with(limit));
        let mut candidates = above().filter(|folder| projects.iter().all(|project| project.starts_with(folder)));
        let lowest = candidates.next().unwrap_or(root);
        // If an enclosing build already has `ekstazi.targets`, this build uses that file.
        let top = [lowest].into_iter().chain(candidates).find(|folder| folder.join(Hooks::TARGETS).is_file());
        Ok(Self { top: top.unwrap_or(lowest).to_owned(), projects, outside_projects })
    }
}

/// The paths of the entries in a solution file. Any other kind of file has none.
fn projects_in(path: &Path) -> Result<Vec<String>, Error> {
    if !has_extension(path, &["sln", "slnx"]) || !path.is_file() {
        return Ok(Vec::new());
    }
    let text = text::read(path).map_err(Error::file("read", path))?;
    if has_extension(path, &["sln"]) {
        // Project("{kind}") = "name", "path", "{id}"
        let entries = text.lines().filter(|line| line.trim_start().starts_with("Project("));
        return Ok(entries.filter_map(|line| line.split('"').nth(5)).map(Into::into).collect());
    }
    projects_in_xml(&text).map_err(|error| Error::Xml { path: path.to_owned(), detail: error.to_string() })
}

fn projects_in_xml(text: &str) -> Result<Vec<String>, quick_xml::Error> {
    let (mut reader, mut paths) = (Reader::from_str(text), Vec::new());
    loop {
        match reader.read_event()? {
            Event::Start(tag) | Event::Empty(tag) if tag.name().as_ref() == b"Project" => {
                if let Some(path) = tag.try_get_attribute("Path")? {
                    paths.push(path.normalized_value(XmlVersion::Implicit1_0)?.into_owned());
                }
            }
            Event::Eof => return Ok(paths),
            _ => {}
        }
    }
}
