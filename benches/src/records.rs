//! What recording a synthetic project would give.

use ekstazi_base::Checksum;
use ekstazi_core::model::{Key, Kind};
use ekstazi_core::store::Passes;

use crate::Synthetic;

impl Synthetic {
    /// The key of a method.
    pub fn key(class: u32, method: u32) -> Key {
        Key::new(Kind::Code, format!("app.p{}.C{class}#m{method}()", class / 100))
    }

    /// A pass of every test. The checksum of each key is that of its name.
    pub fn passes(&self) -> Passes {
        let keys = (0..self.classes).flat_map(|class| (0..self.methods).map(move |method| Self::key(class, method)));
        let dependencies = keys.map(|key| (Checksum::of(&key.name), key)).map(|(sum, key)| (key, sum)).collect();
        let methods = self.methods as usize;
        let mut random = fastrand::Rng::with_seed(self.seed);
        let pass = |test| {
            let used = self.used_by(test).into_iter().flat_map(|class| (class as usize * methods..).take(methods));
            (format!("app.T{test}Test"), random.u64(1..2000), used.collect())
        };
        Passes { dependencies, units: (0..self.tests).map(pass).collect() }
    }
}
