//! `ekstazi store`.

use std::path::PathBuf;

use ekstazi_base::not_before;
use ekstazi_core::project::Project;
use ekstazi_core::store::{Bounds, Bundle, MEMORY, Store};

use crate::arguments::variables;
use crate::arguments::{StoreArguments, StoreCommand};
use crate::os::exit::{Exit, Failure};
use crate::output::console::GOOD;
use crate::output::phrases::{counted, size};
use crate::remote::{Merged, Remote};
use crate::session::context::Context;

pub fn execute(arguments: &StoreArguments, context: &Context) -> Result<Exit, Failure> {
    let (project, console) = (context.project()?, context.console);
    if context.options(&project.settings)?.read_only {
        return Err(Failure::usage(format!("the store is read-only; set {}=0 to change it", variables::READ_ONLY)));
    }
    let remote = Remote::configured(arguments.remote.as_deref(), &project, &context.folder)?;
    let needed = || {
        let advice = format!("give --remote, set {}, or add `remote` to ekstazi.toml", variables::REMOTE);
        remote.as_ref().ok_or(Failure::usage(format!("no remote is set; {advice}")))
    };
    match &arguments.command {
        StoreCommand::Pull => {
            let remote = needed()?;
            let Merged { count, incomplete, .. } = remote.fetch(&project.store).merge_into(&project.store, remote);
            incomplete
                .map_or(Ok(()), |(_, why)| Err(Failure::new(format!("cannot pull all of {}: {why}", remote.name))))?;
            console.status(GOOD, "Pulled", &format!("{} from {}", counted(count, "record"), remote.name));
        }
        StoreCommand::Push => {
            if !needed()?.check_and_push(&project.store, console).map_err(Failure::new)? {
                console.status(GOOD, "Pushed", &format!("nothing, since {} is up to date", needed()?.name));
            }
        }
        StoreCommand::Merge { folders } => merge(folders, &project, context)?,
        StoreCommand::Prune { max_size, max_age } => {
            let age = max_age.or(project.settings.max_record_age).unwrap_or(MEMORY);
            let bounds = Bounds { size: max_size.as_u64(), not_before: not_before(age) };
            let before = project.store.size()?;
            project.store.prune(bounds)?;
            console.status(
                GOOD,
                "Pruned",
                &format!("the store from {} to {}", size(before), size(project.store.size()?)),
            );
            if let Some(remote) = &remote {
                let failure = |why| Failure::new(format!("cannot prune {}: {why}", remote.name));
                let (count, bytes) = remote.prune(bounds).map_err(failure)?;
                let text = format!("{} from {} down to {}", remote.name, counted(count, "object"), size(bytes as u64));
                console.status(GOOD, "Pruned", &text);
            }
        }
    }
    Ok(Exit::SUCCESS)
}

/// Merges all stores or none, because an unreadable store may contain a failure that revokes another store's pass.
fn merge(folders: &[PathBuf], project: &Project, context: &Context) -> Result<(), Failure> {
    let mut bundles = Vec::new();
    for folder in folders {
        if !folder.is_dir() {
            return Err(Failure::usage(format!(
                "{} is not a folder; give the folder of a job's store",
                folder.display()
            )));
        }
        let inner = folder.join(Store::FOLDER);
        let (bundle, errors) = Store::at(if inner.is_dir() { inner } else { folder.clone() }).bundle()?;
        if let Some(error) = errors.first() {
            return Err(Failure::new(format!("{error}; nothing was merged; try again without that store")));
        } else if bundle.is_empty() {
            context.console.warn(&format!("{} contains no records", folder.display()));
        }
        bundles.push(bundle);
    }
    let bundle = Bundle::join(bundles);
    let text = format!("{} from {}", counted(bundle.count(), "record"), counted(folders.len(), "store"));
    project.store.merge(bundle)?;
    context.console.status(GOOD, "Merged", &text);
    Ok(())
}
