//! The outline of a class file: its pool, its members and their attributes.

use super::attribute::{self, Attribute, Kind};
use super::descriptor;
use super::malformed::{Malformed, Result};
use super::pool::Pool;
use super::reader::Reader;

/// The most text that the names and descriptors of one class's members may add up to.
const DECLARED_TEXT_LIMIT: usize = 16 << 20;

/// A class file whose structure is sound. It borrows the file's bytes.
pub struct ClassFile<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) version: &'a [u8],
    pub(super) pool: Pool<'a>,
    pub(super) access: u16,
    pub(super) this: u16,
    pub(super) superclass: u16,
    pub(super) interfaces: Vec<u16>,
    pub(super) fields: Vec<Member<'a>>,
    pub(super) methods: Vec<Member<'a>>,
    pub(super) attributes: Vec<Attribute<'a>>,
    bootstraps: Vec<Bootstrap>,
}

/// What a class contributes to the resolution of calls.
pub struct Declarations<'c> {
    /// The superclass and the interfaces.
    pub supertypes: Vec<&'c str>,
    /// The name, the descriptor and the access flags of each method, in the order of the file.
    pub methods: Vec<(&'c str, &'c str, u16)>,
}

pub(super) struct Member<'a> {
    pub access: u16,
    pub name: u16,
    pub descriptor: u16,
    pub attributes: Vec<Attribute<'a>>,
}

pub(super) struct Bootstrap {
    pub handle: u16,
    pub arguments: Vec<u16>,
}

impl<'a> ClassFile<'a> {
    /// Texts among which are the internal names of all classes that it names: in code, descriptors and annotations.
    pub fn possible_class_names(&self) -> impl Iterator<Item = &str> {
        self.texts().flat_map(|text| {
            // A descriptor's name follows the first `L` after the last sign that ends or opens something.
            let parts = text.split_inclusive([';', '<', ':']).filter_map(|part| part.strip_suffix([';', '<']));
            parts.filter_map(|part| Some(part.split_once('L')?.1)).chain([text])
        })
    }

    /// Visits the internal name of each class that it names, in code, descriptors, signatures and annotations.
    pub fn visit_named_classes(&self, mut visit: impl FnMut(&str)) {
        for index in (1..self.pool.len()).map(|index| index as u16) {
            match (self.pool.class(index), self.pool.text(index)) {
                (Ok(class), _) if !class.starts_with('[') => visit(class),
                (_, Ok(text)) if text.starts_with(['(', 'L', '[', '<']) && text.contains(';') => {
                    descriptor::visit_signature(text, |class, _| visit(class));
                }
                _ => {}
            }
        }
    }

    /// All its texts: names, descriptors, strings and the values of annotations.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        (1..self.pool.len()).filter_map(|index| self.pool.text(index as u16).ok())
    }

    /// Finds the structure of a class file. The content of most attributes is read later.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let body = bytes.strip_prefix(b"\xca\xfe\xba\xbe").ok_or(Malformed::Magic)?;
        let mut reader = Reader::new(body, "the class file");
        let version = reader.take(4)?;
        let pool = Pool::read(&mut reader)?;
        let (access, this, superclass) = (reader.u16()?, reader.u16()?, reader.u16()?);
        pool.class(this)?;
        let interfaces = reader.list(Reader::u16)?;
        let mut declared_text = 0;
        let mut member = |reader: &mut Reader<'a>| {
            let (access, name, descriptor) = (reader.u16()?, reader.u16()?, reader.u16()?);
            declared_text += pool.text(name)?.len() + pool.text(descriptor)?.len();
            if declared_text > DECLARED_TEXT_LIMIT {
                return Err(Malformed::Limit("the names of members"));
            }
            Ok(Member { access, name, descriptor, attributes: Attribute::read_list(reader, &pool)? })
        };
        let (fields, methods) = (reader.list(&mut member)?, reader.list(&mut member)?);
        let attributes = Attribute::read_list(&mut reader, &pool)?;
        reader.finish()?;
        let bootstraps = match attribute::find(&attributes, Kind::BootstrapMethods) {
            Some(table) => table.read(|reader| {
                reader.list(|row| Ok(Bootstrap { handle: row.u16()?, arguments: row.list(Reader::u16)? }))
            })?,
            None => Vec::new(),
        };
        Ok(Self { bytes, version, pool, access, this, superclass, interfaces, fields, methods, attributes, bootstraps })
    }

    /// The internal name that the class declares, such as `app/Foo`.
    pub fn name(&self) -> &str {
        self.pool.class(self.this).unwrap_or_default()
    }

    /// The supertypes and the methods, for which no code is read.
    pub fn declarations(&self) -> Result<Declarations<'_>> {
        let superclass = Some(&self.superclass).filter(|&&index| index != 0);
        let supertypes = superclass.into_iter().chain(&self.interfaces).map(|&index| self.pool.class(index));
        let methods = self.methods.iter().map(|method| (self.name_and_descriptor(method), method.access));
        let methods = methods.map(|((name, descriptor), access)| (name, descriptor, access)).collect();
        Ok(Declarations { supertypes: supertypes.collect::<Result<_>>()?, methods })
    }

    /// The name and the descriptor were checked to be text when the member was parsed.
    pub(super) fn name_and_descriptor(&self, member: &Member) -> (&str, &str) {
        (self.pool.text(member.name).unwrap_or_default(), self.pool.text(member.descriptor).unwrap_or_default())
    }

    pub(super) fn bootstrap(&self, index: u16) -> Result<&Bootstrap> {
        self.bootstraps.get(usize::from(index)).ok_or(Malformed::Index(index, "a bootstrap method"))
    }
}
