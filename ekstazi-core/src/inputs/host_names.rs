//! What the machine's resolver answers for the host names that tests look up.

use std::collections::{BTreeMap, BTreeSet};
use std::net::ToSocketAddrs;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use ekstazi_base::{Checksum, Hasher};

/// A slower answer would cost more than it saves. The tests then run.
const PATIENCE: Duration = Duration::from_secs(1);

/// The answers of one execution. Each name is looked up once.
#[derive(Default)]
pub(crate) struct HostNames {
    answers: Mutex<BTreeMap<String, Arc<OnceLock<Option<Checksum>>>>>,
    /// Whether the tests have started. A later answer need not be the one that they got, so it is left for the next run.
    pub is_closed: bool,
}

impl HostNames {
    /// The checksum of the addresses or of the error, if `key` is the name of a look-up: `server:HOST:dns`.
    pub fn answer(&self, key: &str) -> Option<Checksum> {
        let host = key.strip_prefix("server:")?.strip_suffix(":dns")?;
        let answer =
            self.answers.lock().unwrap_or_else(PoisonError::into_inner).entry(host.to_owned()).or_default().clone();
        *answer.get_or_init(|| {
            if self.is_closed {
                return Some(Checksum::of("not asked"));
            }
            let ((sender, receiver), host) = (mpsc::channel(), host.to_owned());
            thread::Builder::new().spawn(move || sender.send(look_up(&host))).ok()?;
            receiver.recv_timeout(PATIENCE).ok()
        })
    }
}

fn look_up(host: &str) -> Checksum {
    let addresses = (host, 0).to_socket_addrs().map(|all| BTreeSet::from_iter(all.map(|it| it.ip())));
    // An address can be guessed from a checksum, but is no secret to anyone who can resolve the name.
    Hasher::new("host").part(addresses.map_or_else(|error| error.to_string(), |all| format!("{all:?}"))).finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_look_up_has_an_answer() {
        let names = HostNames::default();
        let [one, other] = ["server:127.0.0.1:dns", "server:127.0.0.2:dns"].map(|key| names.answer(key));
        assert!(one.is_some() && other.is_some() && one != other);
        assert_eq!(names.answer("server:127.0.0.1:53"), None);
    }
}
