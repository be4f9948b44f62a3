//! A caller's description of its tests, and the choice among them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::Duration;
use std::{fmt, thread};

use ekstazi_base::{Checksum, TemporaryFolder, own_variables};

use super::{Error, Selection};
use crate::config::Options;
use crate::diff::Layout;
use crate::inputs::TestEnvironment;
use crate::model::{Key, Kind, Mode, Scope};
use crate::project::Project;
use crate::run::{Observer, Preparation, Run};

/// File timestamps may lag behind the real time by this much. After waiting this long, any edit is dated later than the
/// selection.
const CLOCK_LAG: Duration = Duration::from_millis(12);

type Lookup<'a> = Box<dyn Fn(&str) -> Option<Checksum> + Send + Sync + 'a>;

/// A set of tests, with their environment and global inputs. It comes from [`Store::suite`](super::Store::suite).
#[must_use = "a suite does nothing until `select` is called"]
pub struct Suite<'a> {
    project: Project,
    scope: Scope,
    options: Options,
    version: u32,
    global_inputs: BTreeMap<String, String>,
    variables: BTreeMap<String, String>,
    kinds: Kinds<'a>,
}

impl<'a> Suite<'a> {
    pub(super) fn new(project: Project, scope: Scope) -> Self {
        let (options, global_inputs, kinds) = (Options::from(&project.settings), BTreeMap::new(), Kinds::default());
        Self { project, scope, options, version: 0, global_inputs, variables: own_variables(), kinds }
    }

    /// Adds a value on which every test depends, such as an interpreter's version or the runner's flags.
    pub fn setting(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.global_inputs.insert(name.into(), value.into());
        self
    }

    /// Gives the environment that the tests will have, in place of this process's.
    pub fn environment(mut self, variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
        self.variables = variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        self
    }

    /// Adds a kind of dependency for [`Dependency::custom`](super::Dependency::custom). `kind` must have no colon.
    ///
    /// `checksum` maps a dependency's name to its current checksum. It returns [`Checksum::ABSENT`] if the dependency
    /// does not exist, or `None` if it cannot tell, and then the tests that use it run. It is called from several
    /// threads.
    ///
    /// A dependency that earlier records name is looked up before the tests and after them, and a change in between
    /// prevents a record. A new dependency is looked up only afterwards, so answer from a snapshot if it can change
    /// while tests run.
    pub fn kind(mut self, kind: &str, checksum: impl Fn(&str) -> Option<Checksum> + Send + Sync + 'a) -> Self {
        self.kinds.lookups.insert(kind.to_owned(), Box::new(checksum));
        self
    }

    /// Sets the version of your way of finding dependencies, which starts at 0. Raise it after you have fixed a missed
    /// dependency: all earlier records then become invalid.
    pub fn version(mut self, version: u32) -> Self {
        self.version = version;
        self
    }

    /// Whether every test is selected. Outcomes are still recorded.
    pub fn run_all(mut self, all: bool) -> Self {
        self.options.mode = if all { Mode::All } else { Mode::Select };
        self
    }

    /// Whether the store is left as it is. The default comes from `ekstazi.toml`.
    pub fn read_only(mut self, read_only: bool) -> Self {
        self.options.read_only = read_only;
        self
    }

    /// Decides on each of these tests. Call it once all is built, and before any test starts.
    ///
    /// Records that cannot be read give a [warning](Selection::warnings), and every test runs.
    ///
    /// # Errors
    ///
    /// If a kind's name has a colon, or no temporary folder can be made.
    pub fn select(self, tests: impl IntoIterator<Item = impl Into<String>>) -> Result<Selection<'a>, Error> {
        let mut seen = BTreeSet::new();
        self.choose(tests.into_iter().map(Into::into).filter(|test| seen.insert(test.clone())).collect()).map_err(Error)
    }

    fn choose(self, units: Vec<String>) -> Result<Selection<'a>, ekstazi_base::Error> {
        let Self { project, scope, options, version, global_inputs, variables, kinds } = self;
        if let Some(kind) = kinds.lookups.keys().find(|kind| kind.contains(':')) {
            let detail = "its name has a colon; choose another".to_owned();
            return Err(ekstazi_base::Error::Setting { place: format!("the kind of dependency `{kind}`"), detail });
        }
        let folder = TemporaryFolder::new()?;
        let (warnings, received) = mpsc::channel();
        let run = Run::start(project, options, folder.path().to_owned(), Box::new(Warnings(warnings)))?;
        let mut preparation =
            Preparation::new(&run, scope, &TestEnvironment { variables, ..TestEnvironment::default() });
        for (name, value) in &global_inputs {
            preparation.inputs.add_global_text(&format!("setting {name}"), value);
        }
        let suite = crate::run::Suite { noun: "tests".to_owned(), units, recorder: version, workers: 1 };
        let execution =
            preparation.choose(suite, &|key: &Key| kinds.checksum_if_unchanged(key), Layout::unknown)?.announce();
        if execution.units().iter().any(|unit| unit.selected) {
            thread::sleep(CLOCK_LAG);
        }
        let mut units = execution.units().to_vec();
        if execution.order().is_some() {
            units.sort_by_key(|unit| unit.rank);
        }
        let suspended = execution.suspend();
        Ok(Selection::new(units, received.try_iter().collect(), (folder, run, suspended, kinds)))
    }
}

impl fmt::Debug for Suite<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The variables and the global inputs may contain secrets.
        f.debug_struct("Suite").field("scope", &self.scope).finish_non_exhaustive()
    }
}

/// The caller's own kinds of dependency.
#[derive(Default)]
pub(super) struct Kinds<'a> {
    lookups: BTreeMap<String, Lookup<'a>>,
    first_answers: Mutex<BTreeMap<Key, Option<Checksum>>>,
}

impl Kinds<'_> {
    /// A dependency's checksum, or `None` if it has changed since the first lookup.
    pub fn checksum_if_unchanged(&self, key: &Key) -> Option<Checksum> {
        let (kind, name) = key.name.split_once(':').filter(|_| key.kind == Kind::Custom)?;
        let now = self.lookups.get(kind)?(name);
        let mut answers = self.first_answers.lock().unwrap_or_else(PoisonError::into_inner);
        answers.entry(key.clone()).or_insert(now).filter(|first| Some(*first) == now)
    }
}

struct Warnings(mpsc::Sender<String>);

impl Observer for Warnings {
    fn selected(&self, _: &crate::model::ScopeReport, _: &Options) {}

    fn warn(&self, message: &str, _: &Options) {
        // The receiver is gone after `select`. Later problems that matter are returned as errors.
        _ = self.0.send(message.to_owned());
    }
}
