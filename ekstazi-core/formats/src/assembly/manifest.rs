//! The checksums of what belongs to an assembly and to none of its types.

use ekstazi_base::Checksum;

use super::Name;
use super::canonical::Canonical;
use super::malformed::{Result, deeper};
use super::part::{Digest, Part};
use super::reader::Reader;
use super::schema::*;

const DEBUGGABLE: &str = "System.Diagnostics.DebuggableAttribute";
pub(super) const INFORMATIONAL_VERSION: &str = "System.Reflection.AssemblyInformationalVersionAttribute";
pub(super) const FILE_VERSION: &str = "System.Reflection.AssemblyFileVersionAttribute";
const STAMPS: [&str; 3] = [INFORMATIONAL_VERSION, FILE_VERSION, "System.Reflection.AssemblyVersionAttribute"];
/// The resources in which the F# compiler describes the source, lines included, for its own later runs.
const COMPILER_DATA: [&str; 2] = ["FSharpSignature", "FSharpOptimization"];

pub(super) struct Manifest {
    pub checksum: Checksum,
    pub stamps: Checksum,
    pub numbers: Checksum,
    pub types: Vec<Name>,
    pub resources: Vec<(String, Checksum)>,
}

impl Manifest {
    pub const SKIPPED: Self = Self {
        checksum: Checksum::ABSENT,
        stamps: Checksum::ABSENT,
        numbers: Checksum::ABSENT,
        types: Vec::new(),
        resources: Vec::new(),
    };

    /// The checksum of the assembly that has this manifest and these types.
    pub fn whole(&self, types: &[Digest]) -> Checksum {
        let mut resources: Vec<_> = self.resources.iter().filter(|(name, _)| !is_compiler_data(name)).collect();
        resources.sort_unstable();
        let mut part = Part::new("assembly");
        part.checksum(self.checksum).set("types", types).bytes("resources");
        for (name, checksum) in resources {
            part.bytes(name).checksum(*checksum);
        }
        part.finish().checksum
    }
}

impl Canonical<'_> {
    pub fn manifest(&self) -> Result<Manifest> {
        let (metadata, mut part, mut stamps) = (self.metadata, Part::new("manifest"), Part::new("stamps"));
        let mut numbers = Part::new("numbers");
        let [machine, bitness] = metadata.image.platform;
        let module = metadata.string(metadata.row(token(MODULE, 1))?[1])?;
        part.number(machine).number(bitness).bytes(metadata.runtime).bytes(module);
        for assembly in metadata.all(ASSEMBLY) {
            let [algorithm, major_minor, build_revision, flags, key, name, culture] = metadata.row(assembly)?;
            part.bytes("assembly").number(algorithm).number(flags).bytes(metadata.blob(key)?);
            part.bytes(metadata.string(name)?).bytes(metadata.string(culture)?);
            numbers.number(major_minor).number(build_revision);
        }
        for parent in metadata.all(ASSEMBLY).chain(metadata.all(MODULE)) {
            self.global_attributes(part.number(parent), &mut stamps, parent)?;
        }
        // The list of references follows from the code, and each use names its assembly.
        let mut versions = Vec::new();
        for reference in metadata.all(ASSEMBLY_REF) {
            let [major_minor, build_revision, ..] = metadata.row(reference)?;
            let identity = self.location(reference, 0)?;
            versions.push(Part::new("version").add(&identity).number(major_minor).number(build_revision).finish());
        }
        let others = metadata.all(FILE).chain(metadata.all(EXPORTED_TYPE)).map(|row| self.location(row, 0));
        part.set("exports", &others.collect::<Result<Vec<_>>>()?);
        match metadata.image.entry_point {
            0 => {}
            file if table_of(file) == FILE => _ = part.bytes("entry file").add(&self.location(file, 0)?),
            method => self.reference(part.bytes("entry point"), method)?,
        }
        let resources = metadata.all(MANIFEST_RESOURCE).map(|row| self.resource(row)).collect::<Result<_>>()?;
        let numbers = numbers.set("references", &versions).finish().checksum;
        let stamps = stamps.checksum(numbers).finish().checksum;
        let Digest { checksum, types } = part.finish();
        Ok(Manifest { checksum, stamps, numbers, types, resources })
    }

    fn global_attributes(&self, part: &mut Part, stamps: &mut Part, parent: Token) -> Result<()> {
        for attribute in self.metadata.children(CUSTOM_ATTRIBUTE, parent) {
            let name = self.module.attribute_type(attribute)?;
            if STAMPS.contains(&&*name) {
                stamps.add(&self.attribute(attribute)?);
            } else if &*name != DEBUGGABLE {
                part.add(&self.attribute(attribute)?);
            } else if disables_optimiser(self.metadata.blob(self.metadata.row(attribute)?[2])?) {
                part.bytes("not optimised");
            }
        }
        self.security(part, parent)
    }

    /// Another assembly without its version, another file, or a type that lies in either.
    fn location(&self, token: Token, depth: usize) -> Result<Digest> {
        let (metadata, mut part) = (self.metadata, Part::new("location"));
        part.number(table_of(token).into());
        match (table_of(token), metadata.row(token)?) {
            (ASSEMBLY_REF, [_, _, flags, key, name, culture, _]) => {
                part.number(flags).bytes(metadata.blob(key)?);
                part.bytes(metadata.string(name)?).bytes(metadata.string(culture)?)
            }
            (FILE, [flags, name, hash, ..]) => {
                part.number(flags).bytes(metadata.string(name)?).bytes(metadata.blob(hash)?)
            }
            (_, [flags, _, name, namespace, implementation, ..]) => {
                part.number(flags).bytes(metadata.string(namespace)?).bytes(metadata.string(name)?);
                part.add(&self.location(implementation, deeper(depth)?)?)
            }
        };
        Ok(part.finish())
    }

    fn resource(&self, row: Token) -> Result<(String, Checksum)> {
        let [offset, flags, name, implementation, ..] = self.metadata.row(row)?;
        let mut part = Part::new("resource");
        if row_of(implementation) == 0 {
            let mut reader = Reader::at(self.metadata.image.resources, offset, "a resource")?;
            let length = reader.u32()? as usize;
            let content = reader.take(length)?;
            self.metadata.spend(length)?;
            part.checksum(Checksum::of(content));
        } else {
            part.number(offset).add(&self.location(implementation, 0)?);
        }
        Ok((self.metadata.string(name)?.to_owned(), part.number(flags).finish().checksum))
    }
}

/// Both constructors of `DebuggableAttribute` put the two switches that the runtime reads in the same bytes.
fn disables_optimiser(value: &[u8]) -> bool {
    matches!(value, [_, _, tracking, disabled, ..] if tracking & 1 != 0 && *disabled != 0)
}

fn is_compiler_data(resource: &str) -> bool {
    let kind = COMPILER_DATA.iter().find_map(|prefix| resource.strip_prefix(prefix)?.split_once('.'));
    matches!(kind, Some(("Data" | "DataB" | "CompressedData" | "CompressedDataB", _)))
}
