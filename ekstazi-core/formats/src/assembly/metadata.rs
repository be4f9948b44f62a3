//! The metadata of a module: its heaps, its rows, and which rows belong to which.

use std::cell::Cell;
use std::ops::Range;

use super::image::Image;
use super::malformed::{Malformed, Result};
use super::reader::Reader;
use super::schema::*;
use super::tables::{Row, Tables};

/// Many rows can share one long string, blob or body, so the work on them is counted against the file's size.
const BUDGET: usize = 16 << 20;
const BUDGET_PER_BYTE: usize = 128;

pub(super) struct Metadata<'a> {
    pub image: Image<'a>,
    /// The version of the runtime that the module asks for.
    pub runtime: &'a [u8],
    tables: Tables<'a>,
    strings: &'a [u8],
    literals: &'a [u8],
    blobs: &'a [u8],
    guids: &'a [u8],
    /// For each table, the parent and the token of each row, sorted.
    children: Vec<Vec<(Token, Token)>>,
    /// For each table, the type that declares each row.
    owners: Vec<Vec<Token>>,
    budget: Cell<usize>,
}

/// The version in the metadata's header, and the streams with these names. A missing stream is empty.
pub(super) fn streams<'a, const N: usize>(bytes: &'a [u8], names: [&str; N]) -> Result<(&'a [u8], [&'a [u8]; N])> {
    let mut reader = Reader::new(bytes, "the metadata");
    if !reader.take(12)?.starts_with(b"BSJB") {
        return Err(Malformed::Invalid("the metadata"));
    }
    let length = reader.u32()?;
    let version = reader.take(length as usize)?;
    reader.u16()?;
    let mut streams = [None; N];
    for _ in 0..reader.u16()? {
        let (offset, size, name) = (reader.u32()?, reader.u32()?, reader.terminated()?);
        reader.take(3 - name.len() % 4)?;
        let stream = Reader::at(bytes, offset, "a stream")?.take(size as usize)?;
        let known = names.iter().position(|known| known.as_bytes() == name);
        if known.is_some_and(|known| streams[known].replace(stream).is_some()) || name == b"#-" {
            return Err(Malformed::Invalid("the list of streams"));
        }
    }
    Ok((version, streams.map(Option::unwrap_or_default)))
}

impl<'a> Metadata<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let image = Image::parse(bytes)?;
        let (runtime, [tables, strings, literals, blobs, guids]) =
            streams(image.metadata, ["#~", "#Strings", "#US", "#Blob", "#GUID"])?;
        let mut metadata = Self {
            image,
            runtime,
            tables: Tables::parse(tables)?,
            strings,
            literals,
            blobs,
            guids,
            children: vec![Vec::new(); TABLE_COUNT],
            owners: vec![Vec::new(); TABLE_COUNT],
            budget: Cell::new(BUDGET.saturating_add(bytes.len().saturating_mul(BUDGET_PER_BYTE))),
        };
        metadata.find_children()?;
        metadata.find_owners()?;
        Ok(metadata)
    }

    /// Counts work, in bytes or in items, against the limit.
    pub fn spend(&self, work: usize) -> Result<()> {
        self.budget.set(self.budget.get().checked_sub(work).ok_or(Malformed::Limit("work"))?);
        Ok(())
    }

    pub fn row(&self, token: Token) -> Result<Row> {
        self.spend(1)?;
        self.tables.row(token)
    }

    /// The tokens of all rows of a table.
    pub fn all(&self, table: Table) -> Range<Token> {
        token(table, 1)..token(table, self.tables.count(table) + 1)
    }

    /// The rows of a table that name this parent, in order.
    pub fn children(&self, table: Table, parent: Token) -> impl Iterator<Item = Token> {
        let pairs = &self.children[usize::from(table)];
        let first = pairs.partition_point(|pair| pair.0 < parent);
        pairs[first..].iter().take_while(move |pair| pair.0 == parent).map(|pair| pair.1)
    }

    /// The run of rows that a row owns: the fields or methods of a type, the parameters of a method, or the events or
    /// properties of a map.
    pub fn list(&self, table: Table, owner: Token) -> Result<Range<Token>> {
        let column = match table {
            FIELD => 4,
            METHOD_DEF | PARAM => 5,
            _ => 1,
        };
        let (all, start) = (self.all(table), self.row(owner)?[column]);
        let end = if self.all(table_of(owner)).contains(&(owner + 1)) { self.row(owner + 1)?[column] } else { all.end };
        // If a table has exactly as many rows as an index can number, the end of the last run overflows to zero.
        let [start, end] = [start, end].map(|token| if row_of(token) == 0 { all.end } else { token });
        if start <= end && end <= all.end { Ok(start..end) } else { Err(Malformed::Invalid("a list of members")) }
    }

    /// The type that declares a field, a method or a nested type.
    pub fn owner(&self, member: Token) -> Option<Token> {
        self.owners.get(usize::from(table_of(member)))?.get(index_of(member)).copied().filter(|&owner| owner != 0)
    }

    pub fn string(&self, offset: u32) -> Result<&'a str> {
        let bytes = Reader::at(self.strings, offset, "a name")?.terminated()?;
        self.spend(bytes.len())?;
        str::from_utf8(bytes).map_err(|_| Malformed::Invalid("a name"))
    }

    pub fn blob(&self, offset: u32) -> Result<&'a [u8]> {
        if offset == 0 { Ok(&[]) } else { self.block(self.blobs, offset, "a blob") }
    }

    /// A string literal in UTF-16, without the flag that follows it.
    pub fn literal(&self, token: Token) -> Result<&'a [u8]> {
        let bytes = self.block(self.literals, row_of(token), "a string literal")?;
        Ok(&bytes[..bytes.len() & !1])
    }

    pub fn guid(&self, number: u32) -> Result<[u8; 16]> {
        let Some(index) = number.checked_sub(1) else { return Ok([0; 16]) };
        Reader::at(self.guids, index.saturating_mul(16), "a GUID")?.array()
    }

    /// The name and the signature of a field, a method or a reference to one.
    pub fn member(&self, member: Token) -> Result<(&'a str, &'a [u8])> {
        match (table_of(member), self.row(member)?) {
            (FIELD | MEMBER_REF, [_, name, signature, ..]) | (METHOD_DEF, [_, _, _, name, signature, ..]) => {
                Ok((self.string(name)?, self.blob(signature)?))
            }
            _ => Err(Malformed::Token(member, "a member")),
        }
    }

    /// What holds a field, a method or a reference to one: a type, or the module of a global member.
    pub fn parent(&self, member: Token) -> Result<Token> {
        let parent = if table_of(member) == MEMBER_REF { self.row(member)?[0] } else { member };
        match table_of(parent) {
            FIELD | METHOD_DEF => self.owner(parent).ok_or(Malformed::Token(member, "a member")),
            _ => Ok(parent),
        }
    }

    fn block(&self, heap: &'a [u8], offset: u32, structure: &'static str) -> Result<&'a [u8]> {
        let bytes = Reader::at(heap, offset, structure)?.block()?;
        self.spend(bytes.len())?;
        Ok(bytes)
    }

    fn find_children(&mut self) -> Result<()> {
        for table in 0..TABLE_COUNT as Table {
            let Some(column) = parent_column(table) else { continue };
            let pairs = self.all(table).map(|child| Ok((self.row(child)?[column], child)));
            let mut pairs = pairs.collect::<Result<Vec<_>>>()?;
            pairs.sort_unstable();
            self.children[usize::from(table)] = pairs;
        }
        Ok(())
    }

    fn find_owners(&mut self) -> Result<()> {
        for table in [FIELD, METHOD_DEF] {
            let mut owners = vec![0; self.all(table).len()];
            for owner in self.all(TYPE_DEF) {
                let members = self.list(table, owner)?;
                self.spend(members.len())?;
                owners[index_of(members.start)..index_of(members.end)].fill(owner);
            }
            self.owners[usize::from(table)] = owners;
        }
        let mut owners = vec![0; self.all(TYPE_DEF).len()];
        for nesting in self.all(NESTED_CLASS) {
            let [nested, enclosing, ..] = self.row(nesting)?;
            self.row(enclosing)?;
            *owners.get_mut(index_of(nested)).ok_or(Malformed::Token(nested, "a type"))? = enclosing;
        }
        self.owners[usize::from(TYPE_DEF)] = owners;
        Ok(())
    }
}
