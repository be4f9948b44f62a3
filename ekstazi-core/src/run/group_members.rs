//! Records the members of a group of variables one by one as well, so that a later reason can name them.

use rustc_hash::FxHashMap;

use crate::model::CurrentChecksums;
use crate::run::TestResults;

/// Gives each pass that depends on a group the keys of the group's members that are set.
pub(super) fn add(results: &mut TestResults, current: &dyn CurrentChecksums) {
    let mut members = FxHashMap::default();
    for id in 0..results.keys.len() {
        let keys = current.members(&results.keys[id]);
        if !keys.is_empty() {
            members.insert(id, keys.into_iter().map(|key| results.id(key)).collect::<Vec<_>>());
        }
    }
    for (_, used) in results.units.values_mut().flatten() {
        let added: Vec<_> = used.iter().filter_map(|id| members.get(id)).flatten().copied().collect();
        used.extend(added);
    }
}
