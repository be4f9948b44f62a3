//! Reports each of coverlet's points to the managed recorder, under a number that follows those of the methods.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::body::Edits;
use crate::il::{self, Il};
use crate::modules::Patcher;
use crate::shared::SHARED;
use crate::signature::{self, INT, VOID};

/// VSTest itself gives a host 90 seconds to connect.
const PATIENCE: Duration = Duration::from_secs(60);

/// Tells the launcher that the host has started, and gives the number of each assembly's first point, by its MVID.
pub fn ask(folder: &Path) -> Option<HashMap<String, u32>> {
    fs::write(folder.join("host-started"), "").ok()?;
    let (file, start) = (folder.join("points.txt"), Instant::now());
    while !file.exists() && start.elapsed() < PATIENCE {
        thread::sleep(Duration::from_millis(2));
    }
    let text = fs::read_to_string(file).ok()?;
    let lines = text.lines().skip(1).map(|line| line.split_once('\t'));
    lines.map(|fields| Some((fields?.0.to_owned(), fields?.1.parse().ok()?))).collect()
}

/// Hooks the tracker's methods that count a point.
pub fn place(patcher: &mut Patcher, first: u32) -> Result<(), String> {
    let metadata = patcher.metadata;
    let signature = metadata.add_signature(&signature::function(VOID, &[INT]))?;
    let is_tracker = |type_: &_| metadata.type_name(*type_).starts_with("Coverlet.Core.Instrumentation.Tracker.");
    let tracker =
        metadata.types().find(is_tracker).ok_or("an assembly that coverlet measures was loaded without its points")?;
    for method in ["RecordHit", "RecordSingleHit"].into_iter().flat_map(|name| metadata.methods(tracker, Some(name))) {
        let entry =
            Il::default().op(&[il::LDARG_S, 0]).with(il::LDC_I4, first).op(&[il::ADD]).call(&SHARED.point, signature);
        if let Some(body) = patcher.body(method) {
            patcher.replace(method, &body, &Edits { entry, ..Edits::default() })?;
        }
    }
    Ok(())
}
