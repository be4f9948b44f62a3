//! What a run takes from beyond its own store: a remote's records, and the differences from a base.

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

/// It is gathered before anything is written, so that Ctrl-C can simply end the process.
pub struct Surroundings {
    pulled: Option<(Remote, Fetched)>,
    changes: Option<Changes>,
}

/// The push that ends a run.
pub struct Return(Option<Push>);

struct Push {
    remote: Remote,
    store: Store,
    /// Holds what the project's store did not take, if there is any such thing.
    unsaved: Store,
}

impl Surroundings {
    /// `own_files` are those that our options name, which are no change.
    pub fn gather(
        flags: &CiArguments,
        project: &Project,
        (start, own_files): (&Path, &[PathBuf]),
        console: Console,
    ) -> Result<Self, Failure> {
        let remote = Remote::configured(flags.remote.as_deref(), project, start)?;
        let since = flags.since.clone().or_else(|| Some(variables::text(variables::SINCE)?.display().to_string()));
        let depth = flags.depth.or(variables::parsed(variables::DEPTH, "a number", str::parse::<usize>)?);
        if flags.depth.is_some() && since.is_none() {
            return Err(Failure::usage("--depth limits what --since chooses; give both"));
        }
        let own_files = own_files.iter().chain(remote.iter().flat_map(|remote| &remote.folder));
        let own_files: Vec<PathBuf> = own_files.filter_map(|path| dunce::canonicalize(start.join(path)).ok()).collect();
        let is_ours = |path: &Path| project.store.owns(path) || own_files.iter().any(|own| path.starts_with(own));
        let changes = since.and_then(|base| {
            let failed = |why: &Failure| console.warn(&format!("{why}\nevery test that has no record runs"));
            diff::since(&base, &project.root, is_ours).inspect_err(failed).ok()
        });
        if let (Some(_), Some(depth)) = (&changes, depth) {
            console.warn(&format!("--depth {depth} can miss failures, since a change may act over any distance"));
        }
        let pulled = remote.map(|remote| (remote.clone(), remote.fetch(&project.store)));
        Ok(Self { pulled, changes: changes.map(|changes| Changes { depth, ..changes }) })
    }

    /// Hands all to the run that is about to start in `folder`.
    pub fn install(self, project: &Project, options: &mut Options, folder: &Path) -> Result<Return, Error> {
        self.changes.map_or(Ok(()), |changes| changes.publish(folder))?;
        let Some((remote, fetched)) = self.pulled else { return Ok(Return(None)) };
        let is_unwritten = options.read_only || !project.store.is_writable();
        let store = if is_unwritten { Run::temporary_store(folder) } else { project.store.clone() };
        let (console, Merged { count, doubt, void_until }) =
            (Console::from(&*options), fetched.merge_into(&store, &remote));
        if count > 0 {
            console.status(GOOD, "Pulled", &format!("{} from {}", counted(count, "record"), remote.name));
        }
        if let Some((distrust, why)) = doubt {
            let follows = match distrust.until {
                u64::MAX => format!("every test runs; {}=off selects by the local records alone", variables::REMOTE),
                _ => "every test runs that has not passed since that object was written".to_owned(),
            };
            console.warn(&format!("cannot pull all of {}: {why}\n{follows}", remote.name));
            options.distrust = Some(distrust);
        }
        // The project's own store is not written, so the passes that it should have lost are still there.
        if is_unwritten && options.distrust.as_ref().map_or(0, |distrust| distrust.until) < void_until {
            options.distrust = Some(Distrust { until: void_until, why: "the remote has voided its pass".into() });
        }
        let push = Push { remote, store: project.store.clone(), unsaved: Run::temporary_store(folder) };
        Ok(Return((!options.read_only && options.mode != Mode::DryRun).then_some(push)))
    }
}

impl Return {
    /// A failure is only a warning, since the verdict is the command's.
    pub fn push(&self, console: Console) {
        let Some(Push { remote, store, unsaved }) = &self.0 else { return };
        for store in unsaved.folder().exists().then_some(unsaved).into_iter().chain([store]) {
            if let Err(why) = remote.push(store, console) {
                console.warn(&format!("{why}\nother jobs will not know of this run"));
            }
        }
    }
}
