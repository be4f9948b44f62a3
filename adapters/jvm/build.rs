//! Lists the files of each hook, so that the crate embeds them all.

use std::error::Error;
use std::ffi::OsStr;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

use walkdir::WalkDir;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=hooks");
    let hooks = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("hooks");
    let mut list = String::from("&[\n");
    for entry in WalkDir::new(&hooks).sort_by_file_name() {
        let entry = entry?;
        if !entry.file_type().is_dir() && !entry.file_name().to_string_lossy().starts_with('.') {
            let parts: Vec<_> = entry.path().strip_prefix(&hooks)?.iter().map(OsStr::to_string_lossy).collect();
            let name = parts.join("/");
            let from_crate = format!("/hooks/{name}");
            writeln!(list, "({name:?}, include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), {from_crate:?}))),")?;
        }
    }
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("hook_files.rs"), list + "]")?)
}
