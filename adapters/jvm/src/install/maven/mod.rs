//! What `init` does for Maven. It adds one line in `.mvn`, which names the loader: a git-ignored jar that exists only
//! where ekstazi is installed.

pub mod loader;
pub mod properties;

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ekstazi_adapter::{AdapterError, FilePatch};
use ekstazi_base::{text, user_cache};

use crate::Error;
use crate::build_tool::maven::command_line::CommandLine;
use crate::build_tool::maven::installation::ensure_hook;
use crate::build_tool::maven::reactor;
use crate::toolchain::Hook;

/// The property that lists Maven's extensions.
pub const EXTENSIONS: &str = "maven.ext.class.path";

/// The entry that `init` adds to the list of extensions. Users commit it, so it never changes. Maven 3 ignores entries
/// that do not exist, such as `#`. Maven 4 reads `#` as the start of a comment, which hides the colons that it would
/// reject on Windows.
///
/// Maven resolves it from the current folder. An entry with `..` would load code from outside the checkout.
pub const LOADERS: &str = "#:.ekstazi-maven/loader.jar";

/// The end of ekstazi's line. On Windows the list is split at `;`, so all before this is one entry that does not exist.
const WINDOWS_LOADER: &str = ";.ekstazi-maven/loader.jar";

const FOLDER: &str = ".ekstazi-maven";
const JAR: &str = "loader.jar";

/// Maven's files of options, from the lower precedence to the higher.
const CONFIGURATIONS: [&str; 2] = [".mvn/jvm.config", ".mvn/maven.config"];

/// The `.gitignore` beside a loader. Its first line tells Apache RAT that the file needs no licence header.
const IGNORE: &str = "# Automatically generated - do not modify!\n*\n";

/// The first line of a new file of options. Apache RAT 0.13 fails a build for a file that names no licence, and these
/// files allow no comments.
const LICENCE: &str = "-Dekstazi.licence=http://www.apache.org/licenses/LICENSE-2.0\n";

/// The patches for ekstazi's existing lines, and for the line that the project's version of Maven needs.
pub fn file_patches(root: &Path) -> Vec<FilePatch> {
    let wanted = properties::wanted(root);
    let needs_option = wanted.is_none() || found(root).is_some() || defined_in(root, CONFIGURATIONS[1]).is_some();
    let files: BTreeSet<_> = properties::found(root).into_iter().chain(wanted).collect();
    let mut file_patches: Vec<_> = files.into_iter().map(properties::file_patch).collect();
    if needs_option {
        file_patches.push(file_patch(root));
    }
    file_patches
}

/// Whether `init` was run for another version of Maven than the project now uses.
pub fn lacks_line(root: &Path) -> bool {
    let (files, has_option) = (properties::found(root), found(root).is_some());
    match properties::wanted(root) {
        Some(file) => (has_option || !files.is_empty()) && !files.contains(&file),
        None => !files.is_empty() && !has_option,
    }
}

/// The patch for ekstazi's `-D` option: the existing one, or else the one to add.
fn file_patch(root: &Path) -> FilePatch {
    let (path, line) = found(root).unwrap_or_else(|| wanted(root));
    FilePatch::lines(path, line + "\n").framed(LICENCE, "")
}

/// Builds the hooks and copies the loader into the project. Returns warnings for the user.
pub fn install(command: &CommandLine) -> Result<Vec<String>, AdapterError> {
    let root = &command.start;
    check_nothing_is_hidden(root)?;
    let cache = user_cache()?;
    for hook in [Hook::Maven, Hook::Agent] {
        ensure_hook(hook, command, &cache)?;
    }
    let caveats = caveats(command);
    place_loaders(root, command, &cache)?;
    Ok(caveats)
}

/// Whether the project has ekstazi's line, but this checkout lacks a loader.
pub fn lacks_loader(root: &Path) -> bool {
    let is_set_up = found(root).is_some() || !properties::found(root).is_empty();
    is_set_up && places(root).iter().any(|folder| !folder.join(JAR).is_file())
}

/// Copies the loader into every folder that needs one.
pub fn place_loaders(root: &Path, command: &CommandLine, cache: &Path) -> Result<(), Error> {
    let built = ensure_hook(Hook::MavenLoader, command, cache)?;
    let jar = fs::read(&built).map_err(Error::file("read", &built))?;
    for folder in places(root) {
        let place = || -> io::Result<()> {
            fs::create_dir_all(&folder)?;
            fs::write(folder.join(".gitignore"), IGNORE)?;
            // Replace it atomically, since a build may be reading the old jar.
            let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
            draft.write_all(&jar)?;
            draft.as_file().set_permissions(fs::metadata(&built)?.permissions())?;
            draft.persist(folder.join(JAR)).map(drop).map_err(|error| error.error)
        };
        place().map_err(Error::file("write in", &folder))?;
    }
    Ok(())
}

/// Removes the loaders.
pub fn uninstall(root: &Path) -> Result<(), Error> {
    let mut folders = places(root).into_iter().filter(|folder| folder.is_dir());
    folders.try_for_each(|folder| fs::remove_dir_all(&folder).map_err(Error::file("remove", &folder)))
}

/// The folders that get a loader. Maven resolves its path from the current folder, so these are all modules, and the
/// top of the repository for `mvn -f`.
fn places(root: &Path) -> BTreeSet<PathBuf> {
    let home = std::env::home_dir();
    let top = root.ancestors().find(|folder| folder.join(".git").exists());
    let top = top.filter(|top| *top != root && home.as_deref() != Some(top));
    let modules = reactor::all_modules(root).into_iter().filter(|module| module.starts_with(top.unwrap_or(root)));
    modules.chain([root.to_owned()]).chain(top.map(Into::into)).map(|folder| folder.join(FOLDER)).collect()
}

fn read(path: &Path) -> String {
    text::read(path).unwrap_or_default()
}

fn is_ours(line: &str) -> bool {
    line.starts_with(&format!("-D{EXTENSIONS}=")) && line.contains(LOADERS)
}

fn found(root: &Path) -> Option<(PathBuf, String)> {
    CONFIGURATIONS.iter().map(|name| root.join(name)).find_map(|path| {
        let line = read(&path).lines().find(|line| is_ours(line))?.to_owned();
        Some((path, line))
    })
}

/// The file and the line to add. The default is `jvm.config`, whose low precedence overrides no definition in a
/// variable or on the command line. Maven uses only one definition, so if the project has its own, the line follows it
/// and repeats its value, once with `:` and once with `;` for Windows.
fn wanted(root: &Path) -> (PathBuf, String) {
    let own_in = |name: &&str| {
        let own = defined_in(root, name)?;
        Some((root.join(name), format!("-D{EXTENSIONS}={own}:{LOADERS}:;{own}{WINDOWS_LOADER}")))
    };
    let alone = || (root.join(CONFIGURATIONS[0]), format!("-D{EXTENSIONS}={LOADERS}:{WINDOWS_LOADER}"));
    CONFIGURATIONS.iter().rev().find_map(own_in).unwrap_or_else(alone)
}

/// The project's own list of extensions in one of its files of options.
fn defined_in(root: &Path, name: &str) -> Option<String> {
    let text = read(&root.join(name));
    let others: Vec<_> = text.lines().filter(|line| !is_ours(line)).collect();
    CommandLine::configured_property(&others.join("\n"), EXTENSIONS)
}

/// Fails if a new `.mvn` would hide one further up, since Maven reads only the nearest.
fn check_nothing_is_hidden(root: &Path) -> Result<(), String> {
    let nearest = root.ancestors().map(|folder| folder.join(".mvn")).find(|folder| folder.is_dir());
    let is_read =
        |folder: &Path| ["jvm.config", "maven.config", "extensions.xml"].iter().any(|it| folder.join(it).exists());
    match nearest.filter(|folder| *folder != root.join(".mvn") && is_read(folder)) {
        Some(outer) => Err(format!(
            "a new .mvn would hide {} from this build; make the project's own .mvn with what it needs from there, and \
             try again",
            outer.display()
        )),
        None => Ok(()),
    }
}

fn caveats(command: &CommandLine) -> Vec<String> {
    let (root, mut caveats) = (&command.start, Vec::new());
    let is_maven_3 = properties::wanted(root).is_none();
    if let Some((path, line)) = found(root).filter(|found| *found != wanted(root)) {
        let problem = match line.ends_with(WINDOWS_LOADER) {
            true => format!(
                "the project's own {EXTENSIONS} has changed since ekstazi's line in {} was written",
                path.display()
            ),
            false => format!("ekstazi's line in {} has no effect on Windows", path.display()),
        };
        caveats.push(format!("{problem}; run `ekstazi init --remove`, then `ekstazi init`"));
    }
    let defines = |name: &&str| {
        (is_maven_3 || *name == "MAVEN_ARGS") && std::env::var(name).is_ok_and(|value| value.contains(EXTENSIONS))
    };
    let variables = ["MAVEN_OPTS", "MAVEN_ARGS", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"];
    caveats.extend(variables.into_iter().filter(defines).map(|name| {
        format!(
            "{name} sets {EXTENSIONS} too, and Maven takes only one definition; put it in MAVEN_OPTS, and add \
             `:{LOADERS}` to its value"
        )
    }));
    let modules = reactor::all_modules(root);
    let names_top = |module: &PathBuf| reactor::pom_mentions(module, "maven.multiModuleProjectDirectory");
    if modules.len() > 1 && !root.join(".mvn").is_dir() && modules.iter().any(names_top) {
        let change = "with the new .mvn, ${maven.multiModuleProjectDirectory} is the project's root also in a build \
                      that starts in a module's folder";
        caveats.push(change.to_owned());
    }
    caveats
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_follows_the_projects_own_definition_and_is_found_after_that_has_changed() {
        let root = tempfile::tempdir().unwrap();
        let (root, file) = (root.path(), root.path().join(CONFIGURATIONS[1]));
        assert_eq!(file_patch(root).path, root.join(CONFIGURATIONS[0]));
        fs::create_dir(root.join(".mvn")).unwrap();
        let old = format!("-B\r\n-D{EXTENSIONS}=a.jar");
        fs::write(&file, &old).unwrap();
        let new = String::from_utf8(file_patch(root).added_to(Some(old.as_bytes())).unwrap()).unwrap();
        assert_eq!(new, format!("{old}\r\n-D{EXTENSIONS}=a.jar:{LOADERS}:;a.jar"));

        let edited = new.replacen("a.jar", "b.jar", 1);
        fs::write(&file, &edited).unwrap();
        let command = CommandLine::new(root, &["mvn".into()], |_| None);
        assert!(caveats(&command).iter().any(|caveat| caveat.contains("has changed")));
        assert_eq!(
            file_patch(root).taken_from(edited.as_bytes()).unwrap().unwrap(),
            old.replace("a.", "b.").as_bytes()
        );
    }

    #[test]
    fn a_configuration_above_the_project_is_not_hidden() {
        let top = tempfile::tempdir().unwrap();
        fs::create_dir(top.path().join(".mvn")).unwrap();
        assert!(check_nothing_is_hidden(&top.path().join("app")).is_ok());
        fs::write(top.path().join(CONFIGURATIONS[1]), "-B").unwrap();
        assert!(check_nothing_is_hidden(&top.path().join("app")).unwrap_err().contains("would hide"));
        assert!(check_nothing_is_hidden(top.path()).is_ok());
    }
}
