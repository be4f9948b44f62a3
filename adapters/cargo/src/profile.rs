//! The folder of one profile, such as `target/debug`, in the layouts of all versions of cargo.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ekstazi_core::internal::paths_in;

/// The extensions of what a compiler makes, on any platform.
const COMPILED: [&str; 10] = ["", "a", "dll", "dwp", "dylib", "exe", "lib", "rlib", "so", "wasm"];

pub fn is_profile(folder: &Path) -> bool {
    folder.join(".cargo-lock").is_file()
}

/// The profile that a test program or a library was built in.
pub fn around(program: &Path) -> Option<&Path> {
    program.ancestors().find(|folder| is_profile(folder))
}

/// All that the compiler wrote. From cargo 1.100 on, each crate has a folder of its own.
pub fn compiler_output(profile: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let own = paths_in(&profile.join("build")).flat_map(|package| paths_in(&package)).map(|it| it.join("out"));
    ["deps", "examples"].map(|name| profile.join(name)).into_iter().chain(own).flat_map(|folder| paths_in(&folder))
}

/// Whether a folder is a crate's own, and has nothing for the loader. Cargo names such folders to it, in no steady way.
pub fn is_output_without_library(folder: &Path, target: &Path) -> bool {
    let is_own = folder.ends_with("out") && folder.ancestors().nth(3).is_some_and(|it| it.ends_with("build"));
    let is_library = |path: PathBuf| path.file_name().unwrap_or_default().to_string_lossy().contains(".so");
    is_own && folder.starts_with(target) && !paths_in(folder).any(is_library)
}

/// The files with plain names, whether cargo or a build script put them there.
pub fn products(profile: &Path) -> Vec<PathBuf> {
    let is_product = |path: &PathBuf| {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        path.is_file() && !name.starts_with('.') && without_hash(&name) == name && !is_list_of_sources(path)
    };
    paths_in(profile).chain(paths_in(&profile.join("examples"))).filter(is_product).collect()
}

/// Those that cargo links anew when a command builds them or finds them fresh.
pub fn linked_products(profile: &Path) -> Vec<PathBuf> {
    let name = |path: &Path| without_hash(&path.file_stem().unwrap_or_default().to_string_lossy()).replace('-', "_");
    let crates: BTreeSet<String> =
        compiler_output(profile).filter(|it| is_list_of_sources(it)).map(|it| name(&it)).collect();
    let is_crate = |name: &str| crates.contains(name) || name.strip_prefix("lib").is_some_and(|it| crates.contains(it));
    let is_compiled = |path: &Path| COMPILED.iter().any(|it| path.extension().unwrap_or_default() == *it);
    products(profile).into_iter().filter(|path| is_compiled(path) && is_crate(&name(path))).collect()
}

fn is_list_of_sources(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "d")
}

fn without_hash(name: &str) -> &str {
    let parts = name.rsplit_once('-').filter(|(_, end)| end.len() == 16 && u64::from_str_radix(end, 16).is_ok());
    parts.map_or(name, |(name, _)| name)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn both_layouts_tell_cargos_files_from_a_build_scripts() {
        for output in ["deps", "build/my-app/0123456789abcdef/out"] {
            let profile = tempfile::tempdir().unwrap();
            let (profile, output) = (profile.path(), profile.path().join(output));
            fs::create_dir_all(&output).unwrap();
            for name in ["my_app-0123456789abcdef.d", "shop.d"] {
                fs::write(output.join(name), "").unwrap();
            }
            for name in [".cargo-lock", "my-app", "my-app.d", "my-app.toml", "libshop.so", "libforeign.so"] {
                fs::write(profile.join(name), "").unwrap();
            }
            assert_eq!(around(&output.join("suite")), Some(profile));
            assert_eq!(products(profile).len(), 4);
            assert_eq!(
                BTreeSet::from_iter(linked_products(profile)),
                ["libshop.so", "my-app"].map(|it| profile.join(it)).into()
            );
        }
    }
}
