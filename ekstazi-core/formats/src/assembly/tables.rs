//! The stream that holds the metadata tables.

use super::malformed::{Malformed, Result};
use super::reader::Reader;
use super::schema::{Column, NO_TABLE, TABLE_COUNT, Table, Token, columns, index_of, row_of, table_of, token};

/// The cells of a row, with zeros after the last. A cell that leads to another row holds that row's token.
pub(super) type Row = [u32; 7];

/// The flag for four bytes that follow the counts of rows.
const EXTRA_DATA: u8 = 0x40;

pub(super) struct Tables<'a>(Vec<Layout<'a>>);

struct Layout<'a> {
    count: u32,
    row_size: usize,
    /// Each column, and whether it takes four bytes and not two.
    columns: Vec<(Column, bool)>,
    bytes: &'a [u8],
}

impl<'a> Tables<'a> {
    pub fn parse(stream: &'a [u8]) -> Result<Self> {
        let mut reader = Reader::at(stream, 6, "the stream of tables")?;
        let [heaps, _] = reader.array()?;
        let present = u64::from_le_bytes(reader.array()?);
        reader.take(8)?;
        let mut counts = [0; 64];
        for table in (0..64).filter(|table| present >> table & 1 == 1) {
            let count = reader.u32()?;
            if count > 0 && columns(table).is_empty() {
                return Err(Malformed::Unknown("table", table.into()));
            } else if row_of(count.saturating_add(1)) <= count {
                return Err(Malformed::Limit("rows"));
            }
            counts[usize::from(table)] = count;
        }
        if heaps & EXTRA_DATA != 0 {
            reader.take(4)?;
        }
        let count_of = |table: &Table| counts.get(usize::from(*table)).copied().unwrap_or(0);
        let is_wide = |column| match column {
            Column::U16 => false,
            Column::U32 => true,
            Column::Text => heaps & 1 != 0,
            Column::Guid => heaps & 2 != 0,
            Column::Blob => heaps & 4 != 0,
            Column::Index(table) => count_of(&table) >> 16 != 0,
            Column::Coded(tables) => tables.iter().any(|table| count_of(table) >> (16 - tag_bits(tables)) != 0),
        };
        let layouts = (0..TABLE_COUNT as Table).map(|table| {
            let columns: Vec<_> = columns(table).iter().map(|&column| (column, is_wide(column))).collect();
            let row_size = columns.iter().map(|&(_, is_wide)| if is_wide { 4 } else { 2 }).sum();
            let count = count_of(&table);
            Ok(Layout { count, row_size, columns, bytes: reader.take(count as usize * row_size)? })
        });
        layouts.collect::<Result<_>>().map(Self)
    }

    pub fn count(&self, table: Table) -> u32 {
        self.0.get(usize::from(table)).map_or(0, |layout| layout.count)
    }

    pub fn row(&self, of: Token) -> Result<Row> {
        let layout = self.0.get(usize::from(table_of(of))).filter(|layout| index_of(of) < layout.count as usize);
        let layout = layout.ok_or(Malformed::Token(of, "a row"))?;
        let mut reader = Reader::new(&layout.bytes[index_of(of) * layout.row_size..], "a row");
        let mut row = Row::default();
        for (cell, &(column, is_wide)) in row.iter_mut().zip(&layout.columns) {
            let number = if is_wide { reader.u32()? } else { reader.u16()?.into() };
            *cell = match column {
                Column::Index(table) => checked_token(table, number),
                Column::Coded(tables) => decode(tables, number),
                _ => number,
            };
        }
        Ok(row)
    }
}

/// The token that a coded index stands for.
pub(super) fn decode(tables: &[Table], coded: u32) -> Token {
    let bits = tag_bits(tables);
    checked_token(tables.get((coded & ((1 << bits) - 1)) as usize).copied().unwrap_or(NO_TABLE), coded >> bits)
}

fn checked_token(table: Table, row: u32) -> Token {
    if row == row_of(row) { token(table, row) } else { Token::MAX }
}

fn tag_bits(tables: &[Table]) -> u32 {
    tables.len().next_power_of_two().trailing_zeros()
}
