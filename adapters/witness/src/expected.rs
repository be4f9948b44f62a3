//! Which calls of a host its hooks have explained beforehand. The JVM's hooks work that way, since they are far above
//! the system calls.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use ekstazi_native::witness::uses::{BIND, CONNECT, LIST, READ, REMOVE, REPLACE, RESOLVED, WRITE};
use rustc_hash::FxHashSet;

/// An announcement that this many others have followed is taken to have led to no call.
const RECENT: usize = 16;
const CHANGES: u64 = WRITE | REPLACE | REMOVE;
/// The port of name servers, any number of which one look-up may ask.
const NAME_SERVER: u16 = 53;

/// What one thread's hooks have announced.
#[derive(Default)]
pub struct Expected {
    paths: VecDeque<(PathBuf, u64)>,
    /// A walk reads a folder long after it has opened it.
    listed: FxHashSet<PathBuf>,
    port: Option<u16>,
    /// Whether the last path was announced.
    was_explained: bool,
}

impl Expected {
    pub fn add_path(&mut self, path: PathBuf, uses: u64) {
        self.listed.extend((uses & LIST != 0).then(|| path.clone()));
        self.paths.push_front((path, uses));
        self.paths.truncate(RECENT);
    }

    pub fn add_port(&mut self, port: u16) {
        self.port = Some(port);
    }

    /// Whether these uses of a path were announced. An announcement explains only one read.
    pub fn explains_path(&mut self, path: &Path, uses: u64) -> bool {
        let mut same = self.paths.iter_mut().filter(|(announced, _)| announced == path).map(|(_, uses)| uses);
        let is_explained = match uses {
            // The hooks follow links by themselves.
            _ if uses & RESOLVED != 0 => return self.was_explained,
            CONNECT => return self.explains_port(0),
            BIND => return false,
            LIST => self.listed.contains(path),
            _ if uses & READ != 0 => same.find(|uses| **uses & READ != 0).map(|uses| *uses &= !READ).is_some(),
            _ if uses & CHANGES != 0 => same.any(|uses| *uses & CHANGES != 0),
            // The real path of a file is found by a look at each of its folders.
            _ => self.paths.iter().any(|(announced, _)| announced.starts_with(path)),
        };
        if !is_explained {
            self.listed.remove(path);
        }
        self.was_explained = is_explained;
        is_explained
    }

    pub fn explains_port(&mut self, port: u16) -> bool {
        self.port == Some(port) && (port == NAME_SERVER || self.port.take().is_some())
    }
}

#[cfg(test)]
mod tests {
    use ekstazi_native::witness::uses::{MEASURE, PROBE};

    use super::*;

    #[test]
    fn a_look_explains_no_read_and_a_read_only_one() {
        let (mut expected, path) = (Expected::default(), Path::new("/data/rates.db"));
        expected.add_path(path.into(), PROBE);
        assert!(expected.explains_path(path, MEASURE) && expected.explains_path(Path::new("/data"), PROBE));
        assert!(![READ, WRITE, LIST].into_iter().any(|uses| expected.explains_path(path, uses)));
        expected.add_path(path.into(), READ);
        assert!(expected.explains_path(path, READ) && !expected.explains_path(path, READ));
        expected.add_port(80);
        assert_eq!([81, 80, 80].map(|port| expected.explains_port(port)), [false, true, false]);
    }
}
