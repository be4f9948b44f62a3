//! The files that a linker's arguments name.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// What one link reads and writes.
#[derive(Debug, Default)]
pub struct LinkLine {
    pub output: PathBuf,
    /// Objects, archives and scripts in the linker's order. Shared libraries count when a test loads them.
    pub inputs: Vec<PathBuf>,
    /// The options that can change what the program does.
    pub options: Vec<String>,
    /// The names that follow `-l`.
    pub libraries: Vec<String>,
    /// Whether the linker reads more of the build than objects and archives that the line names by their paths.
    pub has_other_files: bool,
    /// Whether the C library is linked statically, so that the runtime cannot intercept its functions.
    pub is_static: bool,
}

impl LinkLine {
    /// The files below `sysroot` are left out, since the compiler's version covers them.
    pub fn parse(arguments: &[OsString], sysroot: &Path) -> Self {
        // In `wanted`, `Ok` is a file, and `Err` is the name of a library that is looked up once all folders are known.
        let (mut line, mut folders, mut wanted) = (Self::default(), Vec::new(), Vec::new());
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            let text = word.to_string_lossy();
            let mut value =
                |flag: &str| if text == flag { words.next().cloned() } else { Some(text[flag.len()..].into()) };
            match &*text {
                "-o" => line.output = value("-o").unwrap_or_default().into(),
                "-static" | "-static-pie" => line.is_static = true,
                text if text.starts_with("-L") => folders.extend(value("-L").map(PathBuf::from)),
                text if text.starts_with("-l") => wanted.extend(value("-l").map(Err)),
                text if text.starts_with("-B") => {}
                text if text.starts_with('-') => {
                    let files = text.trim_start_matches("-T").split([',', '=']).map(PathBuf::from);
                    let files: Vec<PathBuf> = files.filter(|path| path.is_file()).collect();
                    if files.is_empty() {
                        line.options.push(text.to_owned());
                    }
                    line.has_other_files |= !files.is_empty();
                    wanted.extend(files.into_iter().map(Ok));
                }
                _ if Path::new(word).is_file() => wanted.push(Ok(word.into())),
                // The value of the option before it, or a file that is missing.
                text => line.options.push(text.to_owned()),
            }
        }
        line.libraries = wanted.iter().filter_map(|it| Some(it.as_ref().err()?.to_string_lossy().into())).collect();
        let find = |name: &str, extension: &str| {
            let file = name.strip_prefix(':').map_or_else(|| format!("lib{name}.{extension}"), str::to_owned);
            folders.iter().map(|folder| folder.join(&file)).find(|path| path.is_file())
        };
        let mut searched = line.libraries.iter().filter_map(|name| find(name, "a").or_else(|| find(name, "so")));
        line.has_other_files |= searched.any(|path| !path.starts_with(sysroot));
        let inputs =
            wanted.into_iter().filter_map(|it| it.map_or_else(|name| find(&name.to_string_lossy(), "a"), Some));
        line.inputs = inputs.filter(|path| !path.starts_with(sysroot)).collect();
        let is_plain = |path: &PathBuf| path.extension().is_some_and(|it| it == "o" || it == "a" || it == "rlib");
        line.has_other_files |= line.inputs.iter().any(|path| !is_plain(path) || path.is_symlink());
        line
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_archive_is_found_by_its_short_name_and_the_sysroot_is_left_out() {
        let folder = tempfile::tempdir().unwrap();
        let [own, archive, std] = ["main.o", "libfoo.a", "sys/libstd.rlib"].map(|name| folder.path().join(name));
        std::fs::create_dir(folder.path().join("sys")).unwrap();
        for path in [&own, &archive, &std] {
            std::fs::write(path, "").unwrap();
        }
        let words: [OsString; 8] = [
            (&own).into(),
            "-lfoo".into(),
            "-lc".into(),
            std.into(),
            "-L".into(),
            folder.path().into(),
            "-o".into(),
            "out".into(),
        ];
        let line = LinkLine::parse(&words, &folder.path().join("sys"));
        assert!(line.has_other_files);
        assert_eq!((line.inputs, line.output), (vec![own, archive], "out".into()));
    }
}
