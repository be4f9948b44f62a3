//! The current checksums for the JVM's kinds of key: code, resources and libraries.

use std::sync::OnceLock;

use ekstazi_base::{Checksum, Hasher};
use ekstazi_core::model::{CurrentChecksums, Key, Kind, unit_name};

use super::scans::Scan;
use super::{ClassId, Program};

/// The key name for the list of all classes and resources, on which a test depends if it iterates over a jar.
const ALL_NAMES: &str = "**";

/// Looks up the current checksum of a key in a program.
pub(crate) struct ProgramChecksums {
    pub program: Program,
    everything: OnceLock<Checksum>,
}

impl ProgramChecksums {
    pub fn new(program: Program) -> Self {
        Self { program, everything: OnceLock::new() }
    }

    fn class(&self, name: &str, checksum: impl Fn(&Program, ClassId) -> Checksum) -> Checksum {
        // A class that was absent is known only by the name that was asked for.
        let class = self.program.find_stable(name).or_else(|| self.program.find(&name.replace('.', "/")));
        class.map_or(Checksum::ABSENT, |class| checksum(&self.program, class))
    }

    fn all_names(&self) -> Checksum {
        let mut classes: Vec<&String> = self.program.classes().iter().map(|class| &class.stable_name).collect();
        classes.sort_unstable();
        classes.into_iter().chain(self.program.resource_names()).fold(&mut Hasher::new("names"), Hasher::part).finish()
    }
}

impl CurrentChecksums for ProgramChecksums {
    fn checksum(&self, key: &Key) -> Option<Checksum> {
        let (program, name) = (&self.program, key.name.as_str());
        Some(match key.kind {
            Kind::Code => {
                let (class, method) = name.split_once('#')?;
                self.class(class, |program, class| program.method(class, method).unwrap_or(Checksum::ABSENT))
            }
            Kind::Shape => self.class(name, Program::shape),
            Kind::Members if name.contains('#') => program.reflected(name)?,
            Kind::Members => self.class(name, Program::members),
            Kind::Type => self.class(name, Program::whole),
            Kind::TypeBytes => self.class(name, Program::bytes),
            Kind::Module => *self.everything.get_or_init(|| program.everything()),
            Kind::Index => program.index(),
            Kind::Library if name.is_empty() => program.libraries().all(),
            Kind::Library => program.libraries().checksum(name),
            Kind::LibraryEntry => program.libraries().providers(name),
            Kind::Resource => program.resource(name),
            Kind::ParsedResource => program.parsed_resource(name),
            Kind::ResourcePresence => program.providers(name),
            Kind::ResourceListing if name == ALL_NAMES => self.all_names(),
            Kind::ResourceListing => {
                Scan::parse(name).map_or_else(|| program.listing(name), |scan| scan.checksum(program))
            }
            Kind::Stamp => {
                name.split_once('#').map(|(resource, entry)| super::stamps::checksum(program, resource, entry))?
            }
            _ => return None,
        })
    }

    fn is_part_of(&self, key: &Key, unit: &str) -> bool {
        let in_class = key.name.strip_prefix(unit_name::class_of(unit)).filter(|_| key.kind.is_code());
        let Some(rest) = in_class.filter(|rest| rest.is_empty() || rest.starts_with(['#', '$'])) else { return false };
        // In the key of a nested class's method, the nested class's name stands before the `#`.
        method_name(unit).is_none_or(|method| rest.contains(&format!("#{method}(")))
    }
}

/// The name that a unit's method has in its class file.
pub(crate) fn method_name(unit: &str) -> Option<&str> {
    unit_name::split(unit)?.1.rsplit('.').next()
}
