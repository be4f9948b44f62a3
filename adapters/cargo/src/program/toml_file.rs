//! Reads the TOML files of cargo and nextest.

use std::io;
use std::path::Path;

use ekstazi_base::text;
use toml::{Table, Value};

/// Parses a file. A missing file is an empty table, and `None` means that it cannot be read or is not TOML.
pub fn read(file: &Path) -> Option<Table> {
    match text::read(file) {
        Ok(text) => text.parse().ok(),
        Err(error) => (error.kind() == io::ErrorKind::NotFound).then(Table::new),
    }
}

/// The tables directly below a key, with their names.
pub fn tables_in<'a>(table: &'a Table, key: &str) -> impl Iterator<Item = (&'a String, &'a Table)> + use<'a> {
    let entries = table.get(key).and_then(Value::as_table).into_iter().flatten();
    entries.filter_map(|(name, value)| Some((name, value.as_table()?)))
}
