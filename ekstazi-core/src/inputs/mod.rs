//! The dependencies that are the same in every ecosystem: files, variables, the setting and declared inputs.

mod disk;
mod file_keys;
mod names;
mod search;
mod secrets;
mod unknown_tests;
mod values;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

pub(crate) use disk::Disk;
pub(crate) use names::normalised;
use serde::{Deserialize, Serialize};
use values::Values;

use crate::internal::{Checksum, Error, FileCache, Hasher, Key, Kind, Run, Scope};
use crate::patterns::NamePatterns;
use crate::settings::DeclaredInputs;
use crate::unmatched::Unmatched;

/// Holds the names of all other parts of the setting, so that a new part is a change too.
const PARTS: &str = "the list of libraries and settings";
const RUN_EVERYTHING: &str = "what run-everything names";

/// What the system makes up anew for each reader.
const VIRTUAL_FOLDERS: [&str; 3] = ["/proc", "/sys", "/dev"];

/// What the tests of a scope start with, as its adapter tells.
#[derive(Debug, Default)]
pub struct Surroundings {
    /// The environment.
    pub variables: BTreeMap<String, String>,
    /// The runtime's properties.
    pub properties: BTreeMap<String, String>,
    /// Folders that differ between machines, each with a word that stands for it.
    pub aliases: Vec<(PathBuf, String)>,
    /// Files and folders that are no test's input.
    pub exempt: Vec<PathBuf>,
}

/// Today's inputs of one scope.
pub struct Inputs {
    disk: Disk,
    variables: Values,
    properties: Values,
    setting: BTreeMap<String, Option<Checksum>>,
    /// Each `[[inputs]]` table with its checksum, and last the paths that run everything.
    declared: Vec<(DeclaredInputs, Option<Checksum>)>,
    unmatched: Unmatched,
    cache_folder: Option<PathBuf>,
    pub(crate) started: SystemTime,
}

/// All that [`Inputs`] took stock of at the start. It holds checksums, and no value.
#[derive(Serialize, Deserialize)]
pub(crate) struct Stock {
    variables: Values,
    properties: Values,
    setting: BTreeMap<String, Option<Checksum>>,
    declared: Vec<Option<Checksum>>,
    unmatched: Unmatched,
    started: SystemTime,
}

impl Inputs {
    /// Takes stock of the inputs. Call it once the build is done, before any test starts.
    pub fn new(run: &Run, scope: &Scope, surroundings: &Surroundings) -> Self {
        let (project, started) = (&run.project, SystemTime::now());
        let settings = &project.settings;
        let disk = Disk::of(project, &surroundings.aliases);
        let cache_folder = (!run.options.read_only).then(|| project.store.create(scope).ok()).flatten();
        let mut exempt = vec![run.folder.clone()];
        exempt.extend(surroundings.exempt.iter().map(|path| normalised(path)));
        exempt.extend(VIRTUAL_FOLDERS.map(PathBuf::from));
        // A project may live in /dev/shm, or a runner may keep its files in the project's root.
        exempt.retain(|path| !project.root.starts_with(path));
        let mut inputs = Self {
            variables: Values::new(&surroundings.variables, &disk.names, &settings.ignore_variables),
            properties: Values::new(&surroundings.properties, &disk.names, &settings.ignore_variables),
            disk: Disk { files: FileCache::open(project.store.scope_folder(scope).join("files.dat")), exempt, ..disk },
            setting: BTreeMap::new(),
            declared: Vec::new(),
            unmatched: Unmatched::default(),
            cache_folder,
            started,
        };
        let everything = DeclaredInputs { paths: settings.run_everything.clone(), ..DeclaredInputs::default() };
        let tables = settings.inputs.iter().cloned().chain([everything]);
        inputs.declared =
            tables.map(|table| (inputs.table(&table), table)).map(|(checksum, table)| (table, checksum)).collect();
        inputs.setting.insert(RUN_EVERYTHING.to_owned(), inputs.declared.last().and_then(|(_, checksum)| *checksum));
        inputs.set_text("ignore-paths", &settings.ignore_paths.texts().join("\n"));
        inputs.set("ignore-variables", Some(Checksum::of(settings.ignore_variables.texts().join("\n"))));
        inputs.set_text("the level of tracking", &format!("{:?} {}", run.options.track, run.options.smart_checksums));
        inputs
    }

    /// Adds a part to the setting, on which every test of the scope depends.
    pub fn set(&mut self, name: impl Into<String>, checksum: Option<Checksum>) {
        self.setting.insert(name.into(), checksum);
    }

    /// Adds a part to the setting that is text, and may hold paths or secrets.
    pub fn set_text(&mut self, name: &str, value: &str) {
        self.set(name, values::checksum(name, value, &self.disk.names));
    }

    /// The checksums of files that this scope remembers.
    pub fn files(&self) -> &FileCache {
        &self.disk.files
    }

    /// Where an adapter may keep `*.dat` files that spare it work, unless the store is only read.
    pub fn cache_folder(&self) -> Option<&std::path::Path> {
        self.cache_folder.as_deref()
    }

    /// The checksum of a key, with `code` answering for the kinds that belong to an ecosystem.
    pub(crate) fn checksum(&self, key: &Key, code: &dyn crate::internal::Today) -> Option<Checksum> {
        let name = key.name.as_str();
        match key.kind {
            Kind::File | Kind::Presence | Kind::Size | Kind::Listing | Kind::Leftover => {
                self.disk.checksum(key.kind, name)
            }
            Kind::Variable => self.variables.one(name),
            Kind::Variables => self.variables.group(name),
            Kind::Property => self.properties.one(name),
            Kind::Properties => self.properties.group(name),
            Kind::Setting if name == PARTS => {
                Some(self.setting.keys().fold(&mut Hasher::new("parts"), Hasher::part).finish())
            }
            Kind::Setting => self.setting.get(name).copied().unwrap_or(Some(Checksum::ABSENT)),
            Kind::Declared => self.declared_for(name),
            Kind::Outside => self.tables(|table| table.stands_for.matches(name)).filter(|sum| *sum != Checksum::ABSENT),
            _ => code.checksum(key),
        }
    }

    pub(crate) fn setting_keys(&self) -> impl Iterator<Item = Key> {
        self.setting.keys().map(String::as_str).chain([PARTS, secrets::MARK]).map(|name| Key::new(Kind::Setting, name))
    }

    /// The tests of each `[[inputs]]` table, with its files and variables one by one, so that a reason can name them.
    pub(crate) fn declared_keys(&self) -> impl Iterator<Item = (&NamePatterns, Vec<Key>)> {
        self.declared.iter().filter(|(table, _)| !table.tests.texts().is_empty()).map(|(table, _)| {
            let files = self.disk.names_matching(&table.paths).unwrap_or_default();
            let mut keys: Vec<Key> = files.into_iter().map(|name| Key::new(Kind::File, name)).collect();
            for (kind, values) in [(Kind::Variable, &self.variables), (Kind::Property, &self.properties)] {
                keys.extend(
                    values.names().filter(|name| table.variables.matches(name)).map(|name| Key::new(kind, name)),
                );
            }
            (&table.tests, keys)
        })
    }

    /// Whether the declared inputs are still as they were at the start.
    pub(crate) fn declared_are_steady(&self) -> bool {
        self.declared.iter().all(|(table, checksum)| self.table(table) == *checksum)
    }

    pub(crate) fn into_stock(self) -> Stock {
        let Self { variables, properties, setting, declared, unmatched, started, .. } = self;
        let declared = declared.into_iter().map(|(_, sum)| sum).collect();
        Stock { variables, properties, setting, declared, unmatched, started }
    }

    /// Goes back to the stock that another process took.
    pub(crate) fn with_stock(mut self, stock: Stock) -> Self {
        let Stock { variables, properties, setting, declared, unmatched, started } = stock;
        self.loosen(unmatched);
        self.declared.iter_mut().zip(declared).for_each(|((_, sum), earlier)| *sum = earlier);
        Self { variables, properties, setting, started, ..self }
    }

    pub(crate) fn save_cache(&self) -> Result<(), Error> {
        if self.cache_folder.is_some() { self.disk.files.save() } else { Ok(()) }
    }

    fn table(&self, table: &DeclaredInputs) -> Option<Checksum> {
        let of = |values: &Values, patterns: &NamePatterns| values.matching(|name| patterns.matches(name));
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
