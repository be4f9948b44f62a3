//! The folder of one profile, such as `target/debug`, in the layouts of all versions of cargo.

use std::path::{Path, PathBuf};

use ekstazi_base::paths_in;

fn is_profile(folder: &Path) -> bool {
    folder.join(".cargo-lock").is_file()
}

/// The folder of the profile that a test program or a library was built in.
pub fn folder_of(program: &Path) -> Option<&Path> {
    program.ancestors().find(|folder| is_profile(folder))
}

/// The folder names that lead from the build folder to an output's profile: perhaps a target, and then the profile.
/// Below the profile is `deps` or `examples`, or from cargo 1.100 on a folder in `build` for each crate.
pub fn folders_to(output: &Path, build: &Path) -> Vec<String> {
    let inside = output.strip_prefix(build).ok().and_then(Path::parent).unwrap_or("".as_ref());
    let names = inside.iter().map(|name| name.to_string_lossy().into_owned());
    names.take_while(|name| !matches!(name.as_str(), "deps" | "examples" | "build")).collect()
}

/// Whether a folder is one crate's output folder and has no shared library. Cargo puts such folders on the loader's
/// search path, and which ones it lists varies from run to run.
pub fn is_output_without_library(folder: &Path, target: &Path) -> bool {
    let is_own = folder.ends_with("out") && folder.ancestors().nth(3).is_some_and(|it| it.ends_with("build"));
    let is_library = |path: PathBuf| path.file_name().unwrap_or_default().to_string_lossy().contains(".so");
    is_own && folder.starts_with(target) && !paths_in(folder).any(is_library)
}

/// Whether a program's name ends in cargo's hash. Of the programs that cargo starts, only test programs have one.
pub fn has_hash(program: &Path) -> bool {
    let name = program.file_stem().unwrap_or_default().to_string_lossy();
    name.rsplit_once('-').is_some_and(|(_, end)| end.len() == 16 && u64::from_str_radix(end, 16).is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_target_and_the_profile_are_found_in_both_layouts() {
        let folders = |output: &str| folders_to(Path::new(output), Path::new("/app/target"));
        assert_eq!(folders("/app/target/debug/deps/suite-0123456789abcdef"), ["debug"]);
        assert_eq!(folders("/app/target/wasm32/release/build/app/0123456789abcdef/out/suite"), ["wasm32", "release"]);
        assert!(folders("/elsewhere/debug/deps/suite").is_empty());
    }
}
