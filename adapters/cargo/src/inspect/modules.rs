//! The module that a source file defines, by cargo's and Rust's conventions.

use std::path::Path;

use crate::program::toml_file;

/// The path of the module, such as `shop::cart`.
pub fn of(source: &Path) -> Option<String> {
    let package = source.ancestors().skip(1).find(|folder| folder.join("Cargo.toml").is_file())?;
    let inside = source.strip_prefix(package).ok()?.to_str()?.strip_suffix(".rs")?;
    let manifest = toml_file::read(&package.join("Cargo.toml"))?;
    let name = ["lib", "package"].iter().find_map(|table| manifest.get(*table)?.get("name")?.as_str())?;
    let mut parts: Vec<&str> = inside.split(['/', '\\']).collect();
    parts.pop_if(|last| ["lib", "main", "mod"].contains(last));
    let path = match &parts[..] {
        ["src", "bin", own @ ..] | ["tests" | "benches" | "examples", own @ ..] => own.to_vec(),
        ["src", inner @ ..] => [&[name], inner].concat(),
        _ => return None,
    };
    Some(path.join("::").replace('-', "_"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_source_is_named_for_its_crate_and_its_folders() {
        let module = |path| super::of(&std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap_or_default();
        let found =
            ["src/lib.rs", "src/record/mod.rs", "src/record/streams.rs", "tests/it/main.rs", "README.md"].map(module);
        assert_eq!(found, ["ekstazi_cargo", "ekstazi_cargo::record", "ekstazi_cargo::record::streams", "it", ""]);
    }
}
