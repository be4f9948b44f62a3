//! Where the agent keeps a module's rewritten classes between runs. They are code, so they stay out of the store, which
//! others may have written.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use ekstazi_base::{Hasher, modified, paths_in, user_cache};

use super::TestRun;
use crate::toolchain::Hook;

/// A file is removed this long after its last change.
const LONGEST_AGE: Duration = Duration::from_secs(14 * 24 * 60 * 60);

/// The file for an execution's class path and JDK. There is none if the cache cannot be written.
pub(super) fn file(test_run: &TestRun) -> Option<PathBuf> {
    let cache = user_cache().ok()?;
    let (folder, agent) = (cache.join("classes"), Hook::Agent.jar(&cache).ok()?);
    fs::create_dir_all(&folder).ok()?;
    let age = |path: &PathBuf| modified(path)?.elapsed().ok();
    for old in paths_in(&folder).filter(|path| age(path).is_some_and(|age| age > LONGEST_AGE)) {
        _ = fs::remove_file(old);
    }
    let mut name = Hasher::new(&test_run.module);
    for path in [&agent, &test_run.java_home].into_iter().chain(test_run.classpath.first().map(|entry| &entry.path)) {
        name.part(path.as_os_str().as_encoded_bytes());
    }
    Some(folder.join(name.finish().to_string()))
}
