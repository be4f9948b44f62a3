//! The files of properties that Maven 4 reads, through which it takes the loader.

use std::fs;
use std::path::{Path, PathBuf};

use ekstazi_adapter::FilePatch;

use super::injection::EXTENSIONS;
use crate::wrapper::MVNW;

/// The file of the previews up to 4.0.0-rc-4, and that of all later versions.
const FILES: [&str; 2] = ["maven.properties", "maven-user.properties"];

/// The loader, as the first entry of the list of extensions.
pub const LOADER: &str = ".ekstazi-maven/loader.jar";

/// What `init` writes, which never changes. The prefix lets the value keep any other definition of the property.
const LINE: &str =
    "maven.override.maven.ext.class.path = .ekstazi-maven/loader.jar${path.separator}${maven.ext.class.path}\n";

/// Apache RAT fails a build for a file that names no licence.
const HEADER: &str = "# Added by `ekstazi init`. For licence checks: http://www.apache.org/licenses/LICENSE-2.0\n";

/// The file that the project's Maven reads, if that is Maven 4.
pub fn wanted(root: &Path) -> Option<PathBuf> {
    Some(root.join(".mvn").join(file_of(&MVNW.usual_version(root)?)?))
}

/// The files that have the line.
pub fn found(root: &Path) -> Vec<PathBuf> {
    let files = FILES.iter().map(|name| root.join(".mvn").join(name));
    files.filter(|file| read(file).contains(LINE.trim_end())).collect()
}

/// The line, in one of those files.
pub fn addition(file: PathBuf) -> FilePatch {
    FilePatch::lines(file, LINE).framed(HEADER, "")
}

/// The extensions that the project's file lists for Maven 4, or else the user's.
pub fn own_extensions(root: &Path) -> Option<String> {
    let project = wanted(root)?;
    let user = std::env::home_dir().zip(project.file_name()).map(|(home, name)| home.join(".m2").join(name));
    [project].into_iter().chain(user).find_map(|file| {
        let value = |line: &str| {
            Some(line.trim().strip_prefix(EXTENSIONS)?.trim_start().strip_prefix(['=', ':'])?.trim().to_owned())
        };
        read(&file).lines().rev().find_map(value)
    })
}

fn file_of(version: &str) -> Option<&'static str> {
    let is_early =
        |preview: &str| preview.strip_prefix("rc-").is_none_or(|number| matches!(number, "1" | "2" | "3" | "4"));
    let is_early = version.strip_prefix("4.0.0-").is_some_and(is_early);
    version.starts_with("4.").then_some(if is_early { FILES[0] } else { FILES[1] })
}

fn read(file: &Path) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_version_of_maven_4_gets_the_file_that_it_reads() {
        let files = ["3.10.3", "4.0.0-rc-4", "4.0.0-rc-5", "4.0.0", "4.1.0-rc-1"].map(file_of);
        assert_eq!(files, [None, Some(FILES[0]), Some(FILES[1]), Some(FILES[1]), Some(FILES[1])]);
    }
}
