//! What every command starts with: the folder, the project and the options. Flags override variables, which override
//! `ekstazi.toml`.

use std::env;
use std::path::{Path, PathBuf};

use ekstazi_core::config::{Options, Settings};
use ekstazi_core::project::Project;

use crate::arguments::variables;
use crate::arguments::{BuildArguments, Global, Level, Unit};
use crate::os::exit::Failure;
use crate::output::console::Console;
use crate::project::{adapters, root};

pub struct Context {
    /// The current folder, with no symbolic link in it.
    pub folder: PathBuf,
    /// Whether `-C` changed the folder.
    pub moved: bool,
    pub console: Console,
    store: Option<PathBuf>,
}

impl Context {
    /// Enters the folder that `-C` names.
    pub fn new(global: Global, console: Console) -> Result<Self, Failure> {
        if let Some(folder) = &global.folder {
            env::set_current_dir(folder).map_err(|error| {
                Failure::usage(format!("cannot enter {}: {error}; give -C a folder", folder.display()))
            })?;
        }
        let folder = env::current_dir()
            .and_then(dunce::canonicalize)
            .map_err(|error| Failure::new(format!("cannot open the current folder: {error}")))?;
        let store = variables::path_unless(global.store, variables::STORE)?;
        Ok(Self { store, folder, moved: global.folder.is_some(), console })
    }

    /// The project around the current folder, for a command that starts no build.
    pub fn project(&self) -> Result<Project, Failure> {
        self.project_of(&root::nearest_build(&self.folder))
    }

    /// The project that holds `build_root`, the folder where a build tool's own project starts.
    pub fn project_of(&self, build_root: &Path) -> Result<Project, Failure> {
        self.project_from(&self.folder, build_root)
    }

    /// Like [`Self::project_of`], but resolves a relative store path from `start`.
    pub fn project_from(&self, start: &Path, build_root: &Path) -> Result<Project, Failure> {
        let store = self.store.as_ref().map(|store| start.join(store));
        let mut project = Project::open(&root::of(build_root), store).map_err(Failure::usage)?;
        project.is_output = adapters::is_output;
        if let Some(warning) = project.settings.warning() {
            self.console.warn(warning);
        }
        let inner = self.folder.ancestors().take_while(|folder| folder.starts_with(&project.root));
        for file in inner.filter(|folder| *folder != project.root).map(|folder| folder.join(Settings::FILE)) {
            if file.is_file() {
                let root = project.root.display();
                self.console.warn(&format!("{} is not read; move it to the project root, {root}", file.display()));
            }
        }
        Ok(project)
    }

    /// The options from the variables and the settings file.
    pub fn options(&self, settings: &Settings) -> Result<Options, Failure> {
        let mut options = Options::from(settings);
        options.track = variables::choice::<Level>(variables::TRACK)?.map_or(options.track, Into::into);
        options.granularity =
            variables::choice::<Unit>(variables::GRANULARITY)?.map_or(options.granularity, Into::into);
        options.order = variables::switch(variables::NO_ORDER)?.map_or(options.order, |off| !off);
        options.budget = variables::parsed(variables::BUDGET, "a time such as 90s, or a share such as 5%", str::parse)?;
        options.shard = variables::parsed(variables::SHARD, "I/N, such as 1/4", str::parse)?;
        options.fail_fast = variables::switch(variables::FAIL_FAST)?.unwrap_or(false);
        options.smart_checksums =
            variables::switch(variables::NO_SMART_CHECKSUMS)?.map_or(options.smart_checksums, |off| !off);
        options.read_only = variables::switch(variables::READ_ONLY)?.unwrap_or(options.read_only);
        options.force_all &= variables::switch(variables::ALL)? != Some(false);
        (options.verbosity, options.color) = (self.console.verbosity, self.console.color);
        Ok(options)
    }

    /// The options with these flags on top.
    pub fn options_with(&self, flags: &BuildArguments, settings: &Settings) -> Result<Options, Failure> {
        let mut options = self.options(settings)?;
        options.track = flags.track.map_or(options.track, Into::into);
        options.granularity = flags.granularity.map_or(options.granularity, Into::into);
        options.order &= !flags.no_order;
        options.budget = flags.budget.or(options.budget);
        options.shard = flags.ci.shard.clone().or(options.shard);
        options.smart_checksums &= !flags.no_smart_checksums;
        options.read_only |= flags.read_only;
        Ok(options)
    }
}
