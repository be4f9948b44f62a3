//! The dependencies that are the same in every ecosystem: files, variables, global inputs and declared inputs.
//!
//! A global input is something on which every test of a scope depends, such as the runtime's version. A declared input
//! comes from an `[[inputs]]` table in `ekstazi.toml`.

mod causes;
mod configuration;
mod current;
mod disk;
mod file_keys;
mod host_names;
mod nameable;
mod named_in;
mod names;
mod search;
mod stand_ins;
mod unkeyed;
mod unknown_tests;
mod values;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ekstazi_base::{Checksum, Error, FileCache, Hasher, normalised, os};
use serde::{Deserialize, Serialize};

use crate::config::{DeclaredInputs, NamePatterns, Options, Unmatched};
use crate::model::{Key, Kind, Scope, VariableGroup};
use crate::project::Project;
use crate::secrets;
use named_in::NamedIn;
use unkeyed::Unkeyed;
use values::Values;

pub use configuration::configuration_checksum;
pub(crate) use disk::Disk;
pub use nameable::{Author, NameableVariables};

/// The global input that covers the names of all others, so that adding one is a change too. Records store this text.
const GLOBAL_INPUT_NAMES: &str = "the list of libraries and settings";
const RUN_EVERYTHING: &str = "what run-everything names";

/// The environment that the tests of a scope start in, as the adapter reports it.
#[derive(Debug, Default)]
pub struct TestEnvironment {
    /// The environment variables.
    pub variables: BTreeMap<String, String>,
    /// The runtime's properties.
    pub properties: BTreeMap<String, String>,
    /// Folders whose paths differ between machines, each with an alias such as `${repository}`.
    pub aliases: Vec<(PathBuf, String)>,
    /// Files and folders that are no test's input.
    pub exempt: Vec<PathBuf>,
}

/// Gives the current checksums of one scope's inputs.
pub struct Inputs {
    disk: Disk,
    variables: Values,
    properties: Values,
    globals: BTreeMap<String, Option<Checksum>>,
    /// Each `[[inputs]]` table with its checksum. The last entry stands for `run-everything`.
    declared: Vec<(DeclaredInputs, Option<Checksum>)>,
    unmatched: Unmatched,
    unkeyed: Unkeyed,
    named_in: NamedIn,
    cache_folder: Option<PathBuf>,
    causes: causes::Causes,
    pub(crate) host_names: host_names::HostNames,
    pub(crate) started: SystemTime,
}

/// The state of [`Inputs`] at the start of an execution. It has only checksums, and no values.
#[derive(Serialize, Deserialize)]
pub(crate) struct InputSnapshot {
    variables: Values,
    properties: Values,
    globals: BTreeMap<String, Option<Checksum>>,
    declared: Vec<Option<Checksum>>,
    unmatched: Unmatched,
    #[serde(skip)]
    unkeyed: Unkeyed,
    started: SystemTime,
}

impl Inputs {
    /// Takes a snapshot of the inputs. Call it once the build is done, before any test starts.
    pub(crate) fn new(
        project: &Project,
        options: &Options,
        run_folder: &Path,
        scope: &Scope,
        environment: &TestEnvironment,
    ) -> Self {
        let started = SystemTime::now();
        let settings = &project.settings;
        let disk = Disk::of(project, &environment.aliases);
        let cache_folder = (!options.read_only).then(|| project.store.create(scope).ok()).flatten();
        let mut exempt: Vec<PathBuf> = environment.exempt.iter().map(|path| normalised(path)).collect();
        // Nothing that contains the project is exempt. A runner's own folder may be the project's root.
        exempt.retain(|path| !project.root.starts_with(path));
        let run_folder = Some(run_folder.to_owned()).filter(|folder| !project.root.starts_with(folder));
        let files = FileCache::open(project.store.scope_folder(scope).join("files.dat"));
        let mut unkeyed = Unkeyed::default();
        for (kind, values) in [(Kind::Variable, &environment.variables), (Kind::Property, &environment.properties)] {
            for (name, value) in values {
                unkeyed.add(kind, name, value, &disk.names);
            }
        }
        let mut inputs = Self {
            variables: Values::new(&environment.variables, &disk.names, &settings.ignore_variables),
            properties: Values::new(&environment.properties, &disk.names, &settings.ignore_variables),
            disk: Disk { files, run_folder, exempt, ..disk },
            globals: BTreeMap::new(),
            declared: Vec::new(),
            unmatched: Unmatched::default(),
            unkeyed,
            named_in: NamedIn::new(project.store.scope_folder(scope).join("named.dat")),
            cache_folder,
            causes: causes::Causes::default(),
            host_names: host_names::HostNames::default(),
            started,
        };
        let everything = DeclaredInputs { paths: settings.run_everything.clone(), ..DeclaredInputs::default() };
        let tables = settings.inputs.iter().cloned().chain([everything]);
        inputs.declared =
            tables.map(|table| (inputs.table(&table), table)).map(|(checksum, table)| (table, checksum)).collect();
        inputs.globals.insert(RUN_EVERYTHING.to_owned(), inputs.declared.last().and_then(|(_, checksum)| *checksum));
        inputs.add_global_text("ignore-paths", &settings.ignore_paths.texts().join("\n"));
        inputs.add_global("ignore-variables", Some(Checksum::of(settings.ignore_variables.texts().join("\n"))));
        inputs.add_global_text(
            "the level of tracking",
            &format!("{} {}", options.track.stored_name(), options.smart_checksums),
        );
        inputs
    }

    /// Adds a global input, on which every test of the scope depends. Records store `name`, so changing it makes every
    /// test run.
    pub fn add_global(&mut self, name: impl Into<String>, checksum: Option<Checksum>) {
        let key = Key::new(Kind::GlobalInput, name);
        self.unkeyed.remove(&key);
        self.globals.insert(key.name, checksum);
    }

    /// Adds a global input whose value is text. The value may contain this machine's paths, or secrets.
    pub fn add_global_text(&mut self, name: &str, value: &str) {
        self.add_global(name, values::checksum(name, value, &self.disk.names));
        self.unkeyed.add(Kind::GlobalInput, name, value, &self.disk.names);
    }

    /// Adds as global inputs the variables that the runtime reads where no hook sees it.
    pub fn add_global_variables(
        &mut self,
        variables: &BTreeMap<String, String>,
        is_read_unseen: impl Fn(&str) -> bool,
    ) {
        let counts =
            |name: &str| is_read_unseen(name) || (os::VARIABLES_IGNORE_CASE && is_read_unseen(&name.to_uppercase()));
        for (name, value) in variables.iter().filter(|(name, _)| counts(name)) {
            self.add_global_text(&format!("variable {name}"), value);
        }
    }

    /// Whether a key's name is that of a file inside the project which is no usual place for secrets. An adapter may
    /// compute a checksum of its own for such a file.
    pub fn is_plain_project_file(&self, name: &str) -> bool {
        !name.starts_with(['/', '~', '$'])
            && !Path::new(name).is_absolute()
            && !name.starts_with("../")
            && !secrets::is_secret_file(name)
    }

    /// This scope's cache of file checksums.
    pub fn files(&self) -> &FileCache {
        &self.disk.files
    }

    /// The folder in which an adapter may cache work in `*.dat` files. It is `None` if the store is read-only.
    pub fn cache_folder(&self) -> Option<&Path> {
        self.cache_folder.as_deref()
    }

    /// The checksum of a key, with `code` answering for the kinds that belong to an ecosystem.
    pub(crate) fn checksum(&self, key: &Key, code: &dyn crate::model::CurrentChecksums) -> Option<Checksum> {
        let name = key.name.as_str();
        match key.kind {
            kind if kind.is_path() => self.disk.checksum(kind, name),
            Kind::Variable => self.variables.one(name),
            Kind::Variables if name.starts_with(VariableGroup::NAMED_IN) => {
                let named = self.named_by(key)?;
                self.variables.matching(|name| named.iter().any(|it| it == name))
            }
            Kind::Variables => self.variables.group(name),
            Kind::Property => self.properties.one(name),
            Kind::Properties => self.properties.group(name),
            Kind::GlobalInput if name == GLOBAL_INPUT_NAMES => {
                Some(self.globals.keys().fold(&mut Hasher::new("parts"), Hasher::part).finish())
            }
            Kind::GlobalInput => self.globals.get(name).copied().unwrap_or(Some(Checksum::ABSENT)),
            Kind::Declared => self.declared_for(name),
            Kind::Outside => self.stand_ins(key).or_else(|| self.host_names.answer(&key.name)),
            _ => code.checksum(key),
        }
    }

    pub(crate) fn global_keys(&self) -> impl Iterator<Item = Key> {
        self.globals
            .keys()
            .map(String::as_str)
            .chain([GLOBAL_INPUT_NAMES, secrets::MARK])
            .map(|name| Key::new(Kind::GlobalInput, name))
    }

    /// The tests of each `[[inputs]]` table, with its files and variables one by one, so that a reason can name them.
    pub(crate) fn declared_keys(&self) -> impl Iterator<Item = (&NamePatterns, Vec<Key>)> {
        self.declared.iter().filter(|(table, _)| !table.tests.texts().is_empty()).map(|(table, _)| {
            let files = self.disk.names_matching(&table.paths).unwrap_or_default();
            let mut keys: Vec<Key> = files.into_iter().map(|name| Key::new(Kind::File, name)).collect();
            for (kind, values) in [(Kind::Variable, &self.variables), (Kind::Property, &self.properties)] {
                keys.extend(
                    values
                        .names()
                        .filter(|name| table.variables.matches_variable(name))
                        .map(|name| Key::new(kind, name)),
                );
            }
            (&table.tests, keys)
        })
    }

    /// Whether the declared inputs are still as they were at the start.
    pub(crate) fn declared_are_unchanged(&self) -> bool {
        self.declared.iter().all(|(table, checksum)| self.table(table) == *checksum)
    }

    pub(crate) fn into_snapshot(self) -> InputSnapshot {
        let Self { variables, properties, globals, declared, unmatched, unkeyed, started, .. } = self;
        let declared = declared.into_iter().map(|(_, sum)| sum).collect();
        InputSnapshot { variables, properties, globals, declared, unmatched, unkeyed, started }
    }

    /// Restores the snapshot that another process took.
    pub(crate) fn with_snapshot(mut self, snapshot: InputSnapshot) -> Self {
        let InputSnapshot { variables, properties, globals, declared, unmatched, unkeyed, started } = snapshot;
        self.loosen(unmatched);
        for ((_, sum), earlier) in self.declared.iter_mut().zip(declared) {
            *sum = earlier;
        }
        Self { variables, properties, globals, unkeyed, started, ..self }
    }

    pub(crate) fn save_cache(&self) -> Result<(), Error> {
        if self.cache_folder.is_some() { self.disk.files.save().and(self.named_in.save()) } else { Ok(()) }
    }

    /// The variables that a file names, if this is the key for those.
    fn named_by(&self, key: &Key) -> Option<Vec<String>> {
        let path = self.disk.names.path(key.name.strip_prefix(VariableGroup::NAMED_IN)?);
        self.named_in.variables(&path, &self.variables, &self.disk.files)
    }

    fn table(&self, table: &DeclaredInputs) -> Option<Checksum> {
        let of = |values: &Values, patterns: &NamePatterns| values.matching(|name| patterns.matches_variable(name));
        let parts = [
            self.disk.matching(&table.paths)?,
            of(&self.variables, &table.variables)?,
            of(&self.properties, &table.variables)?,
        ];
        Some(parts.into_iter().fold(&mut Hasher::new("declared"), Hasher::checksum).finish())
    }

    fn tables(&self, applies: impl Fn(&DeclaredInputs) -> bool) -> Option<Checksum> {
        let mut tables = self.declared.iter().filter(|(table, _)| applies(table));
        tables.try_fold(Checksum::ABSENT, |sum, (_, next)| {
            Some(Hasher::new("tables").checksum(sum).checksum((*next)?).finish())
        })
    }
}
