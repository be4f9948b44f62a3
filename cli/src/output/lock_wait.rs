//! Tells the user that ekstazi is waiting for a lock that another process holds.

use std::path::Path;

use ekstazi_core::run::Run;

use super::console::{Console, NEUTRAL};
use super::relay::Relay;
use crate::arguments::variables;

/// Prints through the relay if there is one, since a build tool may hide what its hooks print.
pub fn announce(lock: &Path) {
    let mut block = Console { color: false, verbosity: 0 }.block();
    block.status(NEUTRAL, "Waiting", &format!("for another ekstazi process to release the lock {}", lock.display()));
    let relay = variables::text(Run::FOLDER_VARIABLE).map(|folder| Relay::of(folder.as_ref()));
    if relay.is_none_or(|relay| relay.send(block.text()).is_err()) {
        block.show();
    }
}
