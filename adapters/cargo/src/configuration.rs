//! The parts of cargo's configuration as they are written, for the settings that `cargo_config2` does not give.

use std::fs;
use std::path::Path;

use cargo_config2::Walk;
use toml::{Table, Value};

use crate::CommandLine;

/// One file, or one `--config` option.
pub struct Part {
    /// Where the user finds it.
    pub place: String,
    pub table: Table,
    /// Whether it is a `.cargo/config.toml`, and so known to `cargo_config2`.
    pub is_usual: bool,
}

/// Cargo refuses a file that includes itself, so this only has to end.
const DEEPEST_INCLUDE: usize = 8;

/// All parts that hold for a command. One that is no TOML is empty here, and cargo will name the mistake.
pub fn parts(line: &CommandLine) -> Vec<Part> {
    let mut parts = Vec::new();
    for (setting, _) in line.values("--config") {
        match line.folder.join(setting) {
            file if file.is_file() => add_file(&file, false, 0, &mut parts),
            _ => {
                let table = setting.parse().unwrap_or_default();
                add_included(&table, &line.folder, 0, &mut parts);
                parts.push(Part { place: "`--config`".to_owned(), table, is_usual: false });
            }
        }
    }
    for file in Walk::new(&line.folder) {
        add_file(&file, true, 0, &mut parts);
    }
    parts
}

/// The tables directly below a key, with their names.
pub fn tables_in<'a>(table: &'a Table, key: &str) -> impl Iterator<Item = (&'a String, &'a Table)> + use<'a> {
    let entries = table.get(key).and_then(Value::as_table).into_iter().flatten();
    entries.filter_map(|(name, value)| Some((name, value.as_table()?)))
}

/// A TOML file, or an empty table.
pub fn read(file: &Path) -> Table {
    fs::read_to_string(file).unwrap_or_default().parse().unwrap_or_default()
}

fn add_file(file: &Path, is_usual: bool, depth: usize, parts: &mut Vec<Part>) {
    let table = read(file);
    add_included(&table, file.parent().unwrap_or(file), depth, parts);
    parts.push(Part { place: file.display().to_string(), table, is_usual });
}

/// `include` is a path, or a list of paths and of tables with one.
fn add_included(table: &Table, folder: &Path, depth: usize, parts: &mut Vec<Part>) {
    let Some(include) = table.get("include").filter(|_| depth < DEEPEST_INCLUDE) else { return };
    for entry in include.as_array().map_or(std::slice::from_ref(include), Vec::as_slice) {
        if let Some(name) = entry.get("path").unwrap_or(entry).as_str() {
            add_file(&folder.join(name), false, depth + 1, parts);
        }
    }
}
