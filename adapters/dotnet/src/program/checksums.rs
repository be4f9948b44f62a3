//! The current checksums of the keys that name a part of the project's assemblies.

use std::fs;
use std::path::Path;

use ekstazi_base::{Checksum, Hasher, exact_text};
use ekstazi_core::model::{CurrentChecksums, Key, Kind, unit_name};
use ekstazi_formats::assembly::{Assembly, Type, source_positions};
use rustc_hash::FxHashMap;

use super::output::Output;
use super::questions::Question;
use super::versions::Version;
use super::{Module, Program, settings_files, translations};

const IDLE: &str = "absence:of executed tests in ";
const PARTLY_IDLE: &str = "absence:of some executed tests in ";

/// The marker key in the record of a unit that executed no test. Its checksum never changes.
pub fn idle_key(unit: &str) -> Key {
    Key::new(Kind::Custom, format!("{IDLE}{unit}"))
}

/// The marker key for a unit that executed only some of its tests. Under a filter, that unit may execute none.
pub fn partly_idle_key(unit: &str) -> Key {
    Key::new(Kind::Custom, format!("{PARTLY_IDLE}{unit}"))
}

/// Whether `key` is one of the two markers.
pub fn is_idle_key(key: &Key) -> bool {
    key.kind == Kind::Custom && (key.name.starts_with(IDLE) || key.name.starts_with(PARTLY_IDLE))
}

pub struct CodeChecksums<'a> {
    program: &'a Program,
    output: &'a Output,
    root: &'a Path,
    methods: FxHashMap<(&'a str, &'a str), Checksum>,
    filter: Checksum,
}

impl<'a> CodeChecksums<'a> {
    pub fn new(program: &'a Program, output: &'a Output, root: &'a Path, filter: &[String]) -> Self {
        let mut methods = FxHashMap::default();
        for (type_, method) in program.types.iter().flat_map(|type_| type_.methods.iter().map(move |it| (type_, it))) {
            let known = methods.entry((&*type_.name, &*method.name));
            known.and_modify(|sum| *sum = joined([*sum, method.checksum])).or_insert(method.checksum);
        }
        Self {
            program,
            output,
            root,
            methods,
            filter: filter.iter().fold(&mut Hasher::new("filter"), Hasher::part).finish(),
        }
    }

    fn of_types(&self, name: &str, part: impl Fn(&Type) -> Checksum) -> Checksum {
        joined(self.program.named(name).iter().map(|&type_| part(&self.program.types[type_])))
    }

    fn of_modules(&self, name: Option<&str>, part: impl Fn(&Module) -> Checksum) -> Checksum {
        let modules = self.program.modules.iter();
        joined(modules.filter(|module| name.is_none_or(|name| *module.assembly.name == *name)).map(part))
    }

    /// What stack traces can show of an assembly. Unlike its bytes, that is the same in every commit and checkout.
    fn lines(&self, module: &Module) -> Checksum {
        let Ok(positions) = source_positions(&module.bytes, &symbols_of(module), self.root.to_str()) else {
            return bytes_of(module);
        };
        // The symbols know a method only by its place.
        let mut hasher = Hasher::new("lines");
        for method in self.program.types[module.types.clone()].iter().flat_map(|type_| &type_.methods) {
            hasher.part(&*method.raw_name).checksum(method.checksum);
        }
        for type_ in &self.program.types[module.types.clone()] {
            hasher.part(&*type_.raw_name);
        }
        hasher.checksum(module.assembly.whole).checksum(positions).finish()
    }

    /// What a scan of an assembly's types sees. Compiler-generated types are left out: any edit can change them, and
    /// scans ignore them.
    fn scan(&self, module: &Module) -> Checksum {
        let mut hasher = Hasher::new("types");
        for type_ in self.program.types[module.types.clone()].iter().filter(|type_| !type_.is_generated) {
            hasher.part(&*type_.name).checksum(type_.shape);
        }
        module.assembly.references.iter().fold(&mut hasher, |hasher, name| hasher.part(&**name)).finish()
    }
}

impl CurrentChecksums for CodeChecksums<'_> {
    fn checksum(&self, key: &Key) -> Option<Checksum> {
        let name = key.name.as_str();
        Some(match key.kind {
            Kind::Code => {
                // F# allows a `#` in names.
                let mut splits = name.match_indices('#').map(|(at, _)| (&name[..at], &name[at + 1..]));
                splits.find_map(|split| self.methods.get(&split).copied()).unwrap_or(Checksum::ABSENT)
            }
            Kind::Shape => self.of_types(name, |type_| type_.shape),
            Kind::Members => match Question::in_key(name).filter(|_| self.program.named(name).is_empty()) {
                Some((owner, question)) => self.of_types(owner, |type_| question.checksum(type_)),
                None => self.of_types(name, |type_| type_.members),
            },
            Kind::Type => self.of_types(name, |type_| type_.whole),
            Kind::Types => self.of_modules(Some(name), |module| self.scan(module)),
            Kind::Module => self.of_modules(None, |module| module.assembly.whole),
            Kind::Stamp => {
                let (assembly, word) = name.rsplit_once('#')?;
                let version = Version::named(word)?;
                self.of_modules(Some(assembly), |module| version.checksum(&module.assembly))
            }
            Kind::TypeBytes if name.is_empty() => self.of_modules(None, bytes_of),
            Kind::TypeBytes => self.of_modules(None, |module| self.lines(module)),
            Kind::Resource => {
                let (assembly, wanted) = name.split_once('/')?;
                let content =
                    |it: &Assembly| joined(it.resources.iter().filter(|(name, _)| name == wanted).map(|(_, sum)| *sum));
                self.of_modules(Some(assembly), |module| content(&module.assembly))
            }
            Kind::ResourceListing => self.of_modules(Some(name), |module| {
                module
                    .assembly
                    .resources
                    .iter()
                    .fold(&mut Hasher::new("names"), |hasher, (name, _)| hasher.part(name))
                    .finish()
            }),
            Kind::Library => self.program.libraries.checksum(name),
            Kind::Filter => self.filter,
            Kind::Custom if is_idle_key(key) => Checksum::ABSENT,
            Kind::Custom => match name.strip_prefix(settings_files::KEY_PREFIX) {
                Some(path) => settings_files::checksum(&self.root.join(exact_text::to_os(path)))?,
                None => {
                    translations::checksum(name.strip_prefix(translations::KEY_PREFIX)?, self.program, self.output)?
                }
            },
            _ => return None,
        })
    }

    /// The state machine and the lambdas of a method lie in nested types, and are named after it.
    fn is_part_of(&self, key: &Key, unit: &str) -> bool {
        let Some(rest) = key.name.strip_prefix(unit_name::class_of(unit)).filter(|_| key.kind.is_code()) else {
            return false;
        };
        let names = |method: &str| {
            let mut places = rest.match_indices(method).map(|(at, _)| (&rest[..at], &rest[at + method.len()..]));
            places.any(|(before, after)| before.ends_with(['#', '+', '.']) && after.starts_with(['(', '<', '`']))
        };
        (rest.is_empty() || rest.starts_with(['#', '+']))
            && unit_name::split(unit).is_none_or(|(_, method)| names(method))
    }
}

fn bytes_of(module: &Module) -> Checksum {
    joined([Checksum::of(&module.bytes), Checksum::of(symbols_of(module))])
}

fn symbols_of(module: &Module) -> Vec<u8> {
    fs::read(module.built.with_extension("pdb")).unwrap_or_default()
}

/// Combines checksums. A single checksum stays as it is, and none give [`Checksum::ABSENT`].
fn joined(parts: impl IntoIterator<Item = Checksum>) -> Checksum {
    let both = |first, second| Hasher::new("both").checksum(first).checksum(second).finish();
    parts.into_iter().reduce(both).unwrap_or(Checksum::ABSENT)
}
