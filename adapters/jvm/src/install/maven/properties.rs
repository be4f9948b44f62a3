//! Maven 4's properties files in `.mvn`, in which `init` adds the loader to the list of extensions.

use std::path::{Path, PathBuf};
use std::{fs, io};

use ekstazi_adapter::FilePatch;
use ekstazi_base::text;
use ekstazi_core::config::properties;

use super::EXTENSIONS;
use crate::Error;
use crate::build_tool::wrapper::MVNW;

/// The file that previews up to 4.0.0-rc-4 read, and the file that all later versions read.
const FILES: [&str; 2] = ["maven.properties", "maven-user.properties"];

/// The loader, as the first entry of the list of extensions.
pub const LOADER: &str = ".ekstazi-maven/loader.jar";

/// The line that `init` writes. Users commit it, so it never changes. `maven.override.` lets it extend any other
/// definition of the property.
const LINE: &str =
    "maven.override.maven.ext.class.path = .ekstazi-maven/loader.jar${path.separator}${maven.ext.class.path}\n";

/// Apache RAT fails a build for a file that names no licence.
const HEADER: &str = "# Added by `ekstazi init`. For licence checks: http://www.apache.org/licenses/LICENSE-2.0\n";

/// The file that the project's Maven reads, if that is Maven 4.
pub fn wanted(root: &Path) -> Option<PathBuf> {
    Some(root.join(".mvn").join(file_of(&MVNW.usual_version(root)?)?))
}

/// The files that contain ekstazi's line.
pub fn found(root: &Path) -> Vec<PathBuf> {
    let files = FILES.iter().map(|name| root.join(".mvn").join(name));
    let has_line = |text: String| text.lines().any(|line| line.trim() == LINE.trim_end());
    files.filter(|file| text::read(file).is_ok_and(has_line)).collect()
}

/// The patch that adds ekstazi's line to one of the files.
pub fn file_patch(file: PathBuf) -> FilePatch {
    FilePatch::lines(file, LINE).framed(HEADER, "")
}

/// The extensions that the project's file lists for Maven 4, or else the user's.
///
/// A file that cannot be parsed is an error, since ekstazi's own list would silently replace any list in it.
pub fn own_extensions(root: &Path) -> Result<Option<String>, Error> {
    let Some(project) = wanted(root) else { return Ok(None) };
    let user = std::env::home_dir().zip(project.file_name()).map(|(home, name)| home.join(".m2").join(name));
    for file in [project].into_iter().chain(user) {
        let parsed = properties::parse(&fs::read(&file).unwrap_or_default());
        let mut values = parsed.map_err(io::Error::other).map_err(Error::file("read", &file))?;
        if let Some(list) = values.remove(EXTENSIONS) {
            return Ok(Some(list));
        }
    }
    Ok(None)
}

fn file_of(version: &str) -> Option<&'static str> {
    let is_early =
        |preview: &str| preview.strip_prefix("rc-").is_none_or(|number| matches!(number, "1" | "2" | "3" | "4"));
    let is_early = version.strip_prefix("4.0.0-").is_some_and(is_early);
    version.starts_with("4.").then_some(if is_early { FILES[0] } else { FILES[1] })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_is_commented_out_is_not_found() {
        let root = tempfile::tempdir().unwrap();
        let file = root.path().join(".mvn").join(FILES[1]);
        fs::create_dir(root.path().join(".mvn")).and_then(|()| fs::write(&file, format!("#{LINE}"))).unwrap();
        assert!(found(root.path()).is_empty());
        fs::write(&file, format!("\u{feff}{LINE}").replace('\n', "\r\n")).unwrap();
        assert_eq!(found(root.path()), [file]);
    }

    #[test]
    fn each_version_of_maven_4_gets_the_file_that_it_reads() {
        let files = ["3.10.3", "4.0.0-rc-4", "4.0.0-rc-5", "4.0.0", "4.1.0-rc-1"].map(file_of);
        assert_eq!(files, [None, Some(FILES[0]), Some(FILES[1]), Some(FILES[1]), Some(FILES[1])]);
    }
}
