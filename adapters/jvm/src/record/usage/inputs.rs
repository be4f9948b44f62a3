//! The keys of the inputs in a trace, and which units depend on an input besides the unit that read it.

use std::path::{Path, PathBuf};

use ekstazi_base::exact_text;
use ekstazi_core::inputs::Inputs;
use ekstazi_core::model::{Key, Kind};
use ekstazi_core::trace::{FileUse, Found, Input, Trace, Use};

use super::temporary::TemporaryFolders;
use crate::program::{Program, Role, stamps};
use crate::record::TestRun;
use crate::record::global_inputs::is_global_property;
use crate::record::witnessed::{NATIVE, is_hook};

/// Which units depend on an input, besides the unit that read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    /// No other unit.
    User,
    /// A library read it and may cache it, so every unit whose code mentions its name. If no code does, the library
    /// chose the name itself, and `chosen_counts` says whether all units that use any library then depend on it.
    Mentioners { chosen_counts: bool },
    /// Native code used it, and may keep it. So every unit whose code mentions its name does, and if no code does,
    /// every user of a class that brought native code in.
    NativeUsers,
    /// Every unit that uses any library.
    LibraryUsers,
    /// Every unit of the process.
    All,
}

/// Turns uses into keys.
pub(crate) struct InputKeys<'a> {
    pub test_run: &'a TestRun,
    program: &'a Program,
    inputs: &'a Inputs,
    folders: Vec<PathBuf>,
    temporary: TemporaryFolders,
}

impl<'a> InputKeys<'a> {
    pub fn new(test_run: &'a TestRun, program: &'a Program, inputs: &'a Inputs) -> Self {
        let own = test_run.classpath.iter().filter(|entry| entry.role == Role::Project && !entry.path.is_file());
        let folders = own.flat_map(|entry| entry.spellings()).collect();
        Self { test_run, program, inputs, folders, temporary: TemporaryFolders::of(test_run) }
    }

    /// The keys of a use, or why its users cannot be recorded.
    pub(super) fn of(&self, used: &Use, trace: &Trace) -> Result<Vec<Key>, String> {
        let keys = match &used.input {
            Input::Key(key) if key.kind == Kind::Property && is_global_property(self.test_run, &key.name) => Vec::new(),
            Input::Key(key) if key.kind == Kind::Shape && self.is_supplied(&key.name.replace('.', "/")) => Vec::new(),
            // A library may have made the stamps a source of properties.
            Input::Key(key) if key.kind == Kind::Property => {
                let name = key.name.split(':').next().unwrap_or_default();
                let stamp = stamps::file_of_passing(name).map(|file| Key::new(Kind::Stamp, format!("{file}#{name}")));
                [key.clone()].into_iter().chain(stamp).collect()
            }
            Input::Key(key) => vec![key.clone()],
            Input::File(file) if is_hook(&file.path) || self.is_of_surefire(&file.path) => Vec::new(),
            Input::File(file) if self.temporary.are_listed_in_passing(file, &used.note) => Vec::new(),
            // Another process finds a file by its path, and is not covered by the keys of libraries.
            Input::File(file) if file.access.is_by_child() => self.inputs.file_keys(file, &trace.outputs)?,
            Input::File(file) if self.is_release(file) => self.inputs.immutable_file_keys(&file.path),
            Input::File(file) => {
                let keys = self.inputs.file_keys(file, &trace.outputs)?;
                // A file on the classpath is keyed by its resource name, since a later build may supply it in a jar.
                let name = self.folders.iter().find_map(|folder| file.path.strip_prefix(folder).ok());
                let name = name.map(exact_text::slashed);
                match (name, keys.first().map(|key| key.kind)) {
                    (Some(name), Some(Kind::File | Kind::Size)) => vec![Key::new(Kind::Resource, name)],
                    (Some(name), Some(Kind::Presence)) => vec![Key::new(Kind::ResourcePresence, name)],
                    (Some(name), Some(Kind::Listing)) => vec![Key::new(Kind::ResourceListing, name)],
                    (Some(name), Some(Kind::Link)) if name.is_empty() => Vec::new(),
                    _ => keys,
                }
            }
        };
        Ok(keys.into_iter().map(|key| self.narrowed(key, &used.note)).collect())
    }

    /// The key for a use that was a part of an application's start. To a library, the time and the commit of a build
    /// are then like the clock, as when it names a cache after them.
    pub(super) fn at_start(&self, key: Key, used: &Use) -> Key {
        let is_generated = |file: &str| {
            let sources = ["src/main/resources", "src/test/resources"];
            !sources.iter().any(|folder| self.test_run.working_folder.join(folder).join(file).exists())
        };
        let file = match key.kind {
            Kind::Resource if used.is_parsed => stamps::FILES.into_iter().find(|file| *file == key.name),
            Kind::Stamp => key.name.split_once('#').and_then(|(_, entry)| stamps::file_of_passing(entry)),
            _ => None,
        };
        let file = file.filter(|file| used.note == "library" && is_generated(file));
        file.map_or(key, |file| Key::new(Kind::Stamp, format!("{file}#{}", stamps::FORM)))
    }

    /// Whether the JDK or a library has a class. If the project defines it later, a global input changes.
    fn is_supplied(&self, class: &str) -> bool {
        let is_in_library = || self.program.libraries().holding(&format!("{class}.class")).next().is_some();
        self.program.find(class).is_none() && (self.program.is_in_jdk(class) || is_in_library())
    }

    /// On Windows, Surefire starts a JVM from files in a temporary folder of its own, and not in the build's.
    fn is_of_surefire(&self, path: &Path) -> bool {
        let number = path.parent().and_then(|folder| folder.file_name()?.to_str()?.strip_prefix("surefire"));
        number.is_some_and(|it| it.parse::<u64>().is_ok()) && self.inputs.is_temporary(path)
    }

    /// Whether this is a released jar in the local repository, which never changes. Surefire downloads its launcher and
    /// engines after the input snapshot, so they would otherwise count as changed during the run.
    fn is_release(&self, file: &FileUse) -> bool {
        let inside = self.test_run.repository.as_ref().and_then(|folder| file.path.strip_prefix(folder).ok()?.to_str());
        file.found == Found::File
            && file.path.is_file()
            && inside.is_some_and(|name| name.ends_with(".jar") && !name.contains("-SNAPSHOT"))
    }

    fn narrowed(&self, key: Key, note: &str) -> Key {
        if key.kind != Kind::Resource {
            return key;
        }
        if note == "stamps" && stamps::FILES.contains(&key.name.as_str()) {
            return Key::new(Kind::ResourcePresence, key.name);
        }
        match key.name.strip_suffix(".class").and_then(|name| self.program.find(name)) {
            Some(class) => {
                let kind = match note {
                    "declarations" => Kind::Members,
                    "debug-information" => Kind::TypeBytes,
                    _ => Kind::Type,
                };
                Key::new(kind, &self.program.classes()[class].stable_name)
            }
            None => key,
        }
    }
}

/// The reach of a use with this note from the agent, and with this key.
pub(super) fn reach(note: &str, key: &Key) -> Reach {
    match (note, key.kind) {
        // The JDK's TLS and JDBC code is on the stack of every connection, not only during its one-time set-up.
        ("platform-set-up", Kind::Outside) => Reach::User,
        ("platform-set-up", _) => Reach::All,
        (NATIVE, _) => Reach::NativeUsers,
        ("library-set-up", _) => Reach::LibraryUsers,
        ("library", Kind::File | Kind::Size | Kind::Presence) => Reach::Mentioners { chosen_counts: false },
        ("library", Kind::Resource | Kind::ResourcePresence | Kind::Shape | Kind::Variable | Kind::Property) => {
            Reach::Mentioners { chosen_counts: true }
        }
        ("library", Kind::Variables | Kind::Properties) => Reach::LibraryUsers,
        _ => Reach::User,
    }
}

/// The last part of an input's name. Code usually has this as a literal, even if it computes the folder.
pub(super) fn last_part(name: &str) -> &str {
    name.rsplit(['/', ':']).next().unwrap_or(name)
}
