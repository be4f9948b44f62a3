//! What `init` adds to a Gradle build: ekstazi's script, and a line in the settings file that applies it.

use std::path::Path;

use ekstazi_adapter::{AdapterError, FilePatch};

use crate::build_tool::gradle::command_line::SETTINGS;

const SCRIPT: &str = include_str!("../../hooks/gradle/settings.gradle");
const COMMENT: &str = "// Added by `ekstazi init`: where ekstazi is installed, unaffected tests are skipped.\n";
// The `try` keeps the build working on a Gradle or a JDK that cannot compile the script.
const GROOVY: &str = "try { apply from: 'gradle/ekstazi.gradle' } \
                      catch (Throwable cause) { logger.warn(\"ekstazi is off: $cause\") }\n";
const KOTLIN: &str = "try { apply(from = \"gradle/ekstazi.gradle\") } \
                      catch (cause: Throwable) { logger.warn(\"ekstazi is off: $cause\") }\n";

pub fn file_patches(root: &Path) -> Result<Vec<FilePatch>, AdapterError> {
    let [groovy, kotlin, _] = SETTINGS;
    let new = if root.join("build.gradle.kts").is_file() { kotlin } else { groovy };
    let name = SETTINGS.into_iter().find(|name| root.join(name).is_file()).unwrap_or(new);
    let line = match name {
        _ if name == groovy => GROOVY,
        _ if name == kotlin => KOTLIN,
        _ => return Err(format!("{name} cannot apply a script; use `ekstazi run` in this build").into()),
    };
    // A checkout of ekstazi itself may have either kind of line end.
    let script = FilePatch::file(root.join("gradle").join("ekstazi.gradle"), SCRIPT.replace('\r', ""));
    Ok(vec![script, FilePatch::lines(root.join(name), [COMMENT, line].concat())])
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn settings_beside(files: &[&str]) -> Result<(String, String), AdapterError> {
        let root = tempfile::tempdir()?;
        files.iter().try_for_each(|name| fs::write(root.path().join(name), ""))?;
        let lines = file_patches(root.path())?.remove(1);
        Ok((lines.path.file_name().unwrap().to_string_lossy().into(), String::from_utf8(lines.added_to(None)?)?))
    }

    #[test]
    fn the_line_goes_into_the_file_that_gradle_reads_in_its_language() {
        let (groovy, kotlin) = (("settings.gradle", GROOVY), ("settings.gradle.kts", KOTLIN));
        for (files, (name, line)) in [
            (&["build.gradle"][..], groovy),
            (&["build.gradle.kts"], kotlin),
            (&["build.gradle.kts", "settings.gradle"], groovy),
            (&["build.gradle", "settings.gradle.kts"], kotlin),
        ] {
            assert_eq!(settings_beside(files).unwrap(), (name.into(), [COMMENT, line].concat()));
        }
        assert!(settings_beside(&["settings.gradle.dcl"]).unwrap_err().to_string().contains("ekstazi run"));
    }
}
