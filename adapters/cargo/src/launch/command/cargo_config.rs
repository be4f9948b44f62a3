//! Cargo's configuration as it is written, for the settings that `cargo_config2` does not read.

use std::path::Path;

use cargo_config2::Walk;
use toml::Table;

use super::command_line::CommandLine;
use crate::program::toml_file;

/// One file, or one `--config` option.
pub struct Part {
    /// The file or the option, for messages.
    pub place: String,
    pub table: Table,
    /// Whether it is a `.cargo/config.toml`, and so known to `cargo_config2`.
    pub is_usual: bool,
}

/// Ends a cycle of includes. Cargo itself reports such a cycle.
const DEEPEST_INCLUDE: usize = 8;

/// All parts that apply to a command. A part that is not TOML is empty here, since cargo will report the mistake.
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

fn add_file(file: &Path, is_usual: bool, depth: usize, parts: &mut Vec<Part>) {
    let table = toml_file::read(file).unwrap_or_default();
    add_included(&table, file.parent().unwrap_or(file), depth, parts);
    parts.push(Part { place: file.display().to_string(), table, is_usual });
}

/// Follows `include`, which is a path, or a list of paths and of tables with a `path`.
fn add_included(table: &Table, folder: &Path, depth: usize, parts: &mut Vec<Part>) {
    let Some(include) = table.get("include").filter(|_| depth < DEEPEST_INCLUDE) else { return };
    for entry in include.as_array().map_or(std::slice::from_ref(include), Vec::as_slice) {
        if let Some(name) = entry.get("path").unwrap_or(entry).as_str() {
            add_file(&folder.join(name), false, depth + 1, parts);
        }
    }
}
