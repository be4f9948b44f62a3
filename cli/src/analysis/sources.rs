//! Finds the source file of a type, a function or a resource.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use ekstazi_base::exact_text;
use ekstazi_core::model::{Key, Kind};
use ekstazi_core::source::{self, Language, Outline, Token};
use rayon::prelude::*;
use serde::Serialize;

use crate::project::adapters;

/// An index of a project's files. Paths are relative to the project root, with `/` between their parts.
pub struct Sources {
    root: PathBuf,
    files: BTreeSet<String>,
    by_file_name: BTreeMap<String, Vec<String>>,
    /// The files of each type that is not nested, and of each Rust module, with the line.
    declared: BTreeMap<String, Vec<(String, usize)>>,
}

/// A top-level type, a Rust module or a file: the level at which the analyses count dependencies.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Part {
    /// `type`, `module` or `file`.
    pub kind: &'static str,
    pub name: String,
}

impl Sources {
    pub fn new(root: &Path, paths: Vec<PathBuf>) -> Self {
        let files: BTreeSet<String> = paths.iter().map(|path| exact_text::slashed(path)).collect();
        let declarations = |file: &String| -> Vec<(String, usize)> {
            let path = root.join(file);
            match (adapters::ALL.iter().find_map(|adapter| adapter.module_of(&path)), Language::of(file)) {
                (Some(module), _) => vec![(module, 1)],
                (None, Some(language)) => {
                    let types = Outline::of(language, &fs::read(path).unwrap_or_default()).types;
                    types.into_iter().map(|type_| (type_.name, type_.line)).collect()
                }
                (None, None) => Vec::new(),
            }
        };
        let sources: Vec<&String> = files.iter().filter(|file| source::is_source(file)).collect();
        let (mut declared, mut by_file_name) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for (file, found) in sources.par_iter().map(|file| (*file, declarations(file))).collect::<Vec<_>>() {
            for (name, line) in found {
                declared.entry(name).or_default().push((file.clone(), line));
            }
        }
        for file in &files {
            by_file_name.entry(last_part(file, '/').to_owned()).or_default().push(file.clone());
        }
        Self { root: root.to_owned(), files, by_file_name, declared }
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(String::as_str)
    }

    /// The part that a dependency belongs to.
    pub fn part_of(&self, key: &Key) -> Option<Part> {
        let name = key.name.as_str();
        let (kind, name) = match key.kind {
            Kind::Module | Kind::Types => return None,
            kind if kind.is_code() && name.contains("::") => {
                let path = name.trim_start_matches(['<', '&']).split([' ', '<', '>']).next()?;
                let mut modules = std::iter::successors(Some(path), |path| Some(path.rsplit_once("::")?.0));
                ("module", modules.find(|module| self.declared.contains_key(*module))?)
            }
            kind if kind.is_code() && self.files.contains(name) => ("file", name),
            kind if kind.is_code() => ("type", outermost(name)),
            Kind::File | Kind::ParsedFile | Kind::Artifact => ("file", self.files.get(name)?.as_str()),
            Kind::Resource | Kind::ParsedResource => ("file", self.ending_in(name).next()?),
            _ => return None,
        };
        let part = Part { kind, name: name.to_owned() };
        (!self.files_of(&part).is_empty()).then_some(part)
    }

    /// The files that define a part. A C# partial class has several.
    pub fn files_of<'s>(&'s self, part: &'s Part) -> Vec<&'s str> {
        match part.kind {
            "file" => vec![&part.name],
            _ => self.places(&part.name).into_iter().map(|(file, _)| file).collect(),
        }
    }

    /// The first file of a type that is not nested.
    pub fn file_of(&self, class: &str) -> Option<String> {
        self.places(class).first().map(|(file, _)| (*file).to_owned())
    }

    /// The file and the line of a class, or of one of its methods.
    pub fn locate(&self, class: &str, method: Option<&str>) -> Option<(String, usize)> {
        let own_name = class.rsplit(['.', '$', '+']).next()?.split('`').next()?;
        let search = |&(file, _): &(&str, usize)| {
            let text = fs::read(self.root.join(file)).ok()?;
            let tokens = Language::of(file)?.tokens(&text);
            let is_type =
                |it: &[Token]| it[1].is(own_name) && ["class", "interface", "record"].iter().any(|w| it[0].is(w));
            let mut at = tokens.windows(2).position(is_type)? + 1;
            if let Some(method) = method.filter(|name| !name.starts_with(['<', '.'])) {
                // A method's name follows its return type in a declaration, but not in a call.
                let is_result = |token: &Token| {
                    token.text.last().is_some_and(|it| it.is_ascii_alphanumeric() || b">]".contains(it))
                };
                let is_method =
                    |it: &[Token]| it[1].is(method) && is_result(&it[0]) && (it[2].is("(") || it[2].is("<"));
                at += tokens[at..].windows(3).position(is_method)? + 1;
            }
            Some((file.to_owned(), 1 + text[..tokens[at].range.start].iter().filter(|byte| **byte == b'\n').count()))
        };
        let places = self.places(outermost(class));
        places.iter().find_map(search).or_else(|| places.first().map(|(file, line)| ((*file).to_owned(), *line)))
    }

    /// The files and lines that declare a type. In languages that are not parsed, the file is guessed from the type's
    /// name.
    fn places(&self, name: &str) -> Vec<(&str, usize)> {
        let by_name =
            |extension| self.by_file_name.get(&format!("{}.{extension}", last_part(name.trim_end_matches("Kt"), '.')));
        match self.declared.get(name) {
            Some(places) => places.iter().map(|(file, line)| (file.as_str(), *line)).collect(),
            None => {
                ["kt", "scala", "groovy", "fs", "vb"].into_iter().filter_map(by_name).map(|it| (&*it[0], 1)).collect()
            }
        }
    }

    fn ending_in<'s>(&'s self, resource: &'s str) -> impl Iterator<Item = &'s str> {
        let namesakes = self.by_file_name.get(last_part(resource, '/')).into_iter().flatten();
        namesakes.map(String::as_str).filter(move |file| Path::new(file).ends_with(resource))
    }
}

/// The top-level type in the name of a type or a member.
pub fn outermost(name: &str) -> &str {
    name.split(['$', '+', '#', '`', '<']).next().unwrap_or(name)
}

fn last_part(name: &str, separator: char) -> &str {
    name.rsplit(separator).next().unwrap_or(name)
}
