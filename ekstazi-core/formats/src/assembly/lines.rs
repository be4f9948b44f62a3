//! The source positions in a portable symbol file, which are all that a stack trace shows of it.

use ekstazi_base::Checksum;

use super::malformed::{Malformed, Result};
use super::metadata;
use super::part::Part;
use super::reader::Reader;
use super::root::Root;

const DOCUMENT: u32 = 0x30;
const METHOD_DEBUG_INFORMATION: u32 = 0x31;

/// Many rows can share one long blob, so the bytes that are hashed are counted against the file's size.
const BUDGET_PER_BYTE: usize = 64;

/// A checksum of the names of the source files and of each method's positions in them. It leaves out the sources'
/// own checksums and the link to the commit. It fails if the symbols are not those of this assembly.
pub fn source_positions(assembly: &[u8], symbols: &[u8], root: Option<&str>) -> Result<Checksum> {
    let (_, [identity, tables, blobs]) = metadata::streams(symbols, ["#Pdb", "#~", "#Blob"])?;
    let id = Reader::new(identity, "the symbols' identity").take(16)?;
    let mut reader = Reader::at(tables, 6, "the stream of tables")?;
    let [heaps, _] = reader.array()?;
    let present = u64::from_le_bytes(reader.array()?);
    if present.trailing_zeros() < DOCUMENT || heaps & !7 != 0 || !assembly.windows(id.len()).any(|it| it == id) {
        return Err(Malformed::Invalid("the symbol file"));
    }
    reader.take(8)?;
    let mut counts = [0; 64];
    for table in (0..64).filter(|table| present >> table & 1 == 1) {
        counts[table] = reader.u32()?;
    }
    let (documents, methods) = (counts[DOCUMENT as usize], counts[METHOD_DEBUG_INFORMATION as usize]);
    let (wide_guids, wide_blobs) = (heaps & 2 != 0, heaps & 4 != 0);
    let mut index = |is_wide: bool| if is_wide { reader.u32() } else { reader.u16().map(u32::from) };
    let mut budget = symbols.len().saturating_mul(BUDGET_PER_BYTE);
    let mut blob = |offset: u32| {
        let bytes = Reader::at(blobs, offset, "a blob")?.block()?;
        budget = budget.checked_sub(bytes.len()).ok_or(Malformed::Limit("work"))?;
        Ok::<_, Malformed>(bytes)
    };

    let (root, mut part) = (Root::utf8(root), Part::new("positions"));
    for _ in 0..documents {
        let [name, ..] = [index(wide_blobs)?, index(wide_guids)?, index(wide_blobs)?, index(wide_guids)?];
        // A name is a separator, followed by the blobs of its parts.
        let mut name = Reader::new(blob(name)?, "a document's name");
        let (separator, mut pieces) = (name.u8()?, Vec::new());
        while !name.rest().is_empty() {
            pieces.push(blob(name.compressed()?)?);
        }
        root.add(&mut part, &pieces.join(&separator));
    }
    for _ in 0..methods {
        part.number(index(documents > 0xffff)?).bytes(blob(index(wide_blobs)?)?);
    }
    Ok(part.finish().checksum)
}
