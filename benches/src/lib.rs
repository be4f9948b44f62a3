//! Synthetic projects of any size: as records for the benchmarks, and as sources for the real build tools.

mod records;
mod sources;

use std::collections::BTreeSet;

pub use sources::Tool;

/// Of the classes that a test uses, this many in ten come from the first hundredth, which stands for a project's core.
const FROM_THE_CORE: u32 = 3;

/// The size of a project. The same sizes and seed give the same project.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Synthetic {
    /// How many classes the product has
    #[arg(long, default_value_t = 800, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub classes: u32,
    /// How many methods each has
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=1000))]
    pub methods: u32,
    /// How many test classes there are
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub tests: u32,
    /// About how many methods each of them executes
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..=20_000))]
    pub dependencies: u32,
    /// The seed for the random choice of those methods
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
}

impl Synthetic {
    /// The classes whose methods a test executes: some from the project's core, and the rest from a random range of its
    /// own.
    pub fn used_by(&self, test: u32) -> BTreeSet<u32> {
        let mut random = fastrand::Rng::with_seed(self.seed ^ u64::from(test) << 32);
        let count = self.dependencies.div_ceil(self.methods).min(self.classes);
        let (home, mut used) = (random.u32(..self.classes), BTreeSet::new());
        while used.len() < count as usize {
            used.insert(match random.u32(..10) < FROM_THE_CORE {
                true => random.u32(..self.classes.div_ceil(100)),
                false => (home + random.u32(..4 * count)) % self.classes,
            });
        }
        used
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    const SMALL: Synthetic = Synthetic { classes: 30, methods: 3, tests: 4, dependencies: 12, seed: 1 };

    #[test]
    fn a_test_has_as_many_dependencies_as_asked_for() {
        let passes = SMALL.passes();
        assert_eq!(passes.units.iter().map(|(_, _, used)| used.len()).collect::<Vec<_>>(), [12; 4]);
        assert_ne!(passes.units[0].2, passes.units[1].2);
        assert_eq!(Synthetic { dependencies: 1000, ..SMALL }.used_by(0).len(), 30);
    }

    #[test]
    fn a_written_project_passes_its_tests() {
        let folder = tempfile::tempdir().unwrap();
        SMALL.write(Tool::Cargo, folder.path()).unwrap();
        let mut cargo = Command::new(env!("CARGO"));
        let output = cargo.args(["test", "--lib", "--target-dir=target"]).current_dir(&folder).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 4 passed"), "{output:?}");
        assert!(SMALL.write(Tool::Maven, folder.path()).is_err());
    }
}
