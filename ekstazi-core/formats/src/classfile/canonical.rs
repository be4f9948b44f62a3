//! The canonical form of a class: bytes that spell out what it means, with no index into a table.

use std::ops::Range;

use ekstazi_base::Checksum;

use super::malformed::{Malformed, Result, deeper};
use super::pool::{Constant, Reference};
use super::stable_names::StableNames;
use super::structure::ClassFile;

/// Writes the canonical form of parts of one class. Every part tells where it ends.
pub(super) struct Canonical<'c> {
    pub class: &'c ClassFile<'c>,
    pub names: &'c StableNames,
    pub bytes: Vec<u8>,
    /// For each offset in the current method, how many instructions come before the one there.
    pub ordinals: Vec<Option<u16>>,
    /// The constants that were written before, and for each index of the pool its place among them.
    spelt: Vec<u8>,
    places: Vec<Range<u32>>,
    /// How much more may be written. A small file can refer to a long constant very many times.
    allowance: usize,
    file_checksum: Option<Checksum>,
}

impl<'c> Canonical<'c> {
    pub fn new(class: &'c ClassFile<'c>, names: &'c StableNames) -> Self {
        let allowance = class.bytes.len().saturating_mul(64).saturating_add(16 << 20);
        let (bytes, spelt) = (Vec::with_capacity(4096), Vec::with_capacity(class.bytes.len()));
        let places = vec![0..0; class.pool.len()];
        Self { class, names, bytes, ordinals: Vec::new(), spelt, places, allowance, file_checksum: None }
    }

    /// The checksum of what was written, after which writing starts anew.
    pub fn finish(&mut self) -> Checksum {
        let checksum = Checksum::of(&self.bytes);
        self.bytes.clear();
        checksum
    }

    #[inline]
    pub fn tag(&mut self, tag: u8) {
        self.bytes.push(tag);
    }

    #[inline]
    pub fn number(&mut self, number: u16) {
        self.bytes.extend_from_slice(&number.to_le_bytes());
    }

    /// Writes a length or a count, in one byte where that is enough.
    #[inline]
    pub fn count(&mut self, count: usize) {
        match u8::try_from(count) {
            Ok(short) if short < u8::MAX => self.tag(short),
            _ => {
                self.tag(u8::MAX);
                self.bytes.extend_from_slice(&(count as u64).to_le_bytes());
            }
        }
    }

    #[inline]
    pub fn part(&mut self, part: impl AsRef<[u8]>) -> Result<()> {
        let part = part.as_ref();
        self.spend(part.len())?;
        self.count(part.len());
        self.bytes.extend_from_slice(part);
        Ok(())
    }

    pub fn list<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, &T) -> Result<()>) -> Result<()> {
        self.count(items.len());
        items.iter().try_for_each(|item| write(self, item))
    }

    pub fn text(&mut self, index: u16) -> Result<()> {
        self.part(self.class.pool.bytes(index)?)
    }

    /// Writes a descriptor or a generic signature.
    pub fn signature(&mut self, index: u16) -> Result<()> {
        self.part(self.names.signature(self.class.pool.text(index)?).as_bytes())
    }

    /// Writes any constant by its content. Index zero, which stands for none, is allowed.
    pub fn optional_constant(&mut self, index: u16) -> Result<()> {
        if index == 0 {
            self.tag(0);
            return Ok(());
        }
        self.constant(index)
    }

    #[inline]
    pub fn constant(&mut self, index: u16) -> Result<()> {
        match self.places.get(usize::from(index)).filter(|place| !place.is_empty()) {
            Some(&Range { start, end }) => {
                self.bytes.extend_from_slice(&self.spelt[start as usize..end as usize]);
                self.spend((end - start) as usize)
            }
            None => self.spell(index),
        }
    }

    fn spell(&mut self, index: u16) -> Result<()> {
        let (from, start) = (self.bytes.len(), self.spelt.len());
        self.nested_constant(index, 0)?;
        if let Ok(end) = u32::try_from(start + self.bytes.len() - from) {
            self.spelt.extend_from_slice(&self.bytes[from..]);
            self.places[usize::from(index)] = start as u32..end;
        }
        Ok(())
    }

    pub fn reference(&mut self, Reference { owner, name, descriptor }: Reference) -> Result<()> {
        self.class_name(owner)?;
        self.method_name(owner, name)?;
        self.part(self.names.signature(descriptor).as_bytes())
    }

    /// A stable name is marked with a character that no real name holds.
    pub fn method_name(&mut self, owner: &str, name: &str) -> Result<()> {
        match self.names.method(owner, name) {
            Some(stable) => self.part(";").and_then(|()| self.part(stable)),
            None => self.part(name),
        }
    }

    /// Writes a substitute for content that may depend on any part of the file.
    pub fn whole_file(&mut self) -> Result<()> {
        let checksum = *self.file_checksum.get_or_insert_with(|| Checksum::of(self.class.bytes));
        self.part(checksum.as_bytes())
    }

    fn class_name(&mut self, name: &str) -> Result<()> {
        if name.starts_with('[') {
            self.part(self.names.signature(name).as_bytes())
        } else {
            self.part(self.names.class(name).unwrap_or(name))
        }
    }

    fn nested_constant(&mut self, index: u16, depth: usize) -> Result<()> {
        let class = self.class;
        match *class.pool.get(index) {
            Constant::Member { tag, .. } => {
                self.tag(tag);
                self.reference(class.pool.reference(index)?)
            }
            Constant::Class(name) => {
                self.tag(7);
                self.class_name(class.pool.text(name)?)
            }
            Constant::String(text) => {
                self.tag(8);
                self.text(text)
            }
            Constant::Text(_) | Constant::Recoded(_) => {
                self.tag(1);
                self.text(index)
            }
            Constant::Number(tag, bytes) => {
                self.tag(tag);
                self.part(bytes)
            }
            Constant::MethodType(descriptor) => {
                self.tag(16);
                self.signature(descriptor)
            }
            Constant::ModuleOrPackage(name) => {
                self.tag(19);
                self.text(name)
            }
            Constant::Handle { kind, member } => {
                self.bytes.extend([15, kind]);
                self.nested_constant(member, deeper(depth)?)
            }
            Constant::Dynamic { tag, bootstrap, name_and_type } => {
                let (name, descriptor) = class.pool.name_and_type(name_and_type)?;
                let (bootstrap, depth) = (class.bootstrap(bootstrap)?, deeper(depth)?);
                self.tag(tag);
                self.reference(Reference { owner: "", name, descriptor })?;
                self.nested_constant(bootstrap.handle, depth)?;
                self.list(&bootstrap.arguments, |form, &argument| form.nested_constant(argument, depth))
            }
            Constant::Gap | Constant::NameAndType { .. } => Err(Malformed::Index(index, "a constant")),
        }
    }

    #[inline]
    fn spend(&mut self, length: usize) -> Result<()> {
        let left = self.allowance.checked_sub(length + 4);
        self.allowance = left.ok_or(Malformed::Limit("the size of its constants, spelt out"))?;
        Ok(())
    }
}
