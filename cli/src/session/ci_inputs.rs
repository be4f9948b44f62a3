//! What a run uses besides its own store: the records of a remote, and the diff for `--since`.

use std::path::{Path, PathBuf};

use ekstazi_base::Error;
use ekstazi_core::config::{Distrust, Options};
use ekstazi_core::diff::Changes;
use ekstazi_core::model::Mode;
use ekstazi_core::project::Project;
use ekstazi_core::run::Run;
use ekstazi_core::store::Store;

use crate::arguments::CiArguments;
use crate::arguments::variables;
use crate::git::diff;
use crate::os::exit::Failure;
use crate::output::console::{Console, GOOD};
use crate::output::phrases::counted;
use crate::remote::{Fetched, Merged, Remote};

/// These inputs are gathered before anything is written, so that Ctrl-C can simply end the process.
#[derive(Default)]
pub struct CiInputs {
    pulled: Option<(Remote, Fetched)>,
    changes: Option<Changes>,
}

/// The push that ends a run.
pub struct FinalPush(Option<Push>);

struct Push {
    remote: Remote,
    store: Store,
    /// A temporary store for results that could not be written to the project's store.
    unsaved: Store,
}

impl CiInputs {
    /// Pulls and diffs. `own_files` are the files that ekstazi's options name, relative to `start`. They do not count
    /// as changes.
    pub fn gather(
        flags: &CiArguments,
        project: &Project,
        start: &Path,
        own_files: &[PathBuf],
        console: Console,
    ) -> Result<Self, Failure> {
        let remote = Remote::configured(flags.remote.as_deref(), project, start)?;
        let since = flags.since.clone().or_else(|| Some(variables::text(variables::SINCE)?.display().to_string()));
        let depth = flags.depth.or(variables::parsed(variables::DEPTH, "a number", str::parse::<usize>)?);
        if flags.depth.is_some() && since.is_none() {
            return Err(Failure::usage("--depth works only with --since; give both"));
        }
        let own_files = own_files.iter().chain(remote.iter().flat_map(|remote| &remote.folder));
        let own_files: Vec<PathBuf> = own_files.filter_map(|path| dunce::canonicalize(start.join(path)).ok()).collect();
        let is_ours = |path: &Path| project.store.owns(path) || own_files.iter().any(|own| path.starts_with(own));
        let changes = since.and_then(|base| {
            let failed = |why: &Failure| console.warn(&format!("{why}\nevery test that has no record runs"));
            diff::since(&base, &project.root, is_ours).inspect_err(failed).ok()
        });
        if let (Some(_), Some(depth)) = (&changes, depth) {
            console.warn(&format!("--depth {depth} can miss failures, since a change can affect tests at any depth"));
        }
        let pulled = remote.map(|remote| (remote.clone(), remote.fetch(&project.store)));
        Ok(Self { pulled, changes: changes.map(|changes| Changes { depth, ..changes }) })
    }

    /// Passes the diff and the pulled records to the run that is about to start in `folder`.
    pub fn install(self, project: &Project, options: &mut Options, folder: &Path) -> Result<FinalPush, Error> {
        self.changes.map_or(Ok(()), |changes| changes.publish(folder))?;
        let Some((remote, fetched)) = self.pulled else { return Ok(FinalPush(None)) };
        let is_read_only = options.read_only || !project.store.is_writable();
        let store = if is_read_only { Run::temporary_store(folder) } else { project.store.clone() };
        let (console, Merged { count, incomplete, void_until }) =
            (Console::from(&*options), fetched.merge_into(&store, &remote));
        if count > 0 {
            console.status(GOOD, "Pulled", &format!("{} from {}", counted(count, "record"), remote.name));
        }
        if let Some((distrust, why)) = incomplete {
            let consequence = match distrust.until {
                u64::MAX => {
                    format!("every test runs; set {}=off to select by the local records alone", variables::REMOTE)
                }
                _ => "every test runs that has not passed since that object was written".to_owned(),
            };
            console.warn(&format!("cannot pull all of {}: {why}\n{consequence}", remote.name));
            options.distrust = Some(distrust);
        }
        // The project's store was not updated, so it still has the passes that the pull invalidated.
        if is_read_only && options.distrust.as_ref().map_or(0, |distrust| distrust.until) < void_until {
            options.distrust = Some(Distrust {
                until: void_until,
                why: "its last pass is no longer trusted, because the remote lost records".into(),
            });
        }
        let push = Push { remote, store: project.store.clone(), unsaved: Run::temporary_store(folder) };
        Ok(FinalPush((!options.read_only && options.mode != Mode::DryRun).then_some(push)))
    }
}

impl FinalPush {
    /// A failed push is only a warning, since the exit status must be the build command's.
    pub fn push(&self, console: Console) {
        let Some(Push { remote, store, unsaved }) = &self.0 else { return };
        let stores: &[&Store] = if unsaved.folder().exists() { &[unsaved, store] } else { &[store] };
        for store in stores {
            if let Err(why) = remote.push(store, console) {
                console.warn(&format!("{why}\nother jobs will not get this run's results"));
            }
        }
    }
}
