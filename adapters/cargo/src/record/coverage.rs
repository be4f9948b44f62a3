//! Which of the project's functions ran, for the report of changed functions that no test executed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ekstazi_core::model::{Key, Kind};
use ekstazi_core::run::{MethodCoverage, TestResults};
use rustc_hash::FxHashSet;

use super::log::Log;
use crate::program::code_map::Structure;

/// The probes that the processes of one execution passed, by their programs.
#[derive(Default)]
pub struct ExecutedFunctions(BTreeMap<PathBuf, FxHashSet<u32>>);

impl ExecutedFunctions {
    pub fn add(&mut self, log: &Log) {
        for thread in log.threads.values().filter(|thread| !thread.probes.is_empty()) {
            self.0.entry(log.processes[&thread.process].program.clone()).or_default().extend(&thread.probes);
        }
    }

    /// Adds the method coverage to the results. `structure` is that of the test program.
    pub fn report(self, program: &Path, structure: &Structure, results: &mut TestResults) {
        let key = |name: &str| Key::new(Kind::Code, name);
        let mut coverage = MethodCoverage::default();
        coverage.methods.extend(structure.methods.iter().map(|(name, body)| (key(name), *body)));
        for (path, probes) in self.0 {
            let child = (path != program).then(|| Structure::read(&path).unwrap_or_default());
            let (own, probes) = (child.as_ref().unwrap_or(structure), Vec::from_iter(probes));
            // Functions with the same readable name have a suffix, but count as one method here.
            let names = own.functions_at(&probes).map(|id| own.functions[id as usize].name.as_str());
            coverage
                .executed
                .extend(names.flat_map(|name| [name, name.rsplit_once(" [").map_or(name, |it| it.0)]).map(key));
            // A child's functions that did not run are reported with the tests of the child's own target.
            let methods = child.iter().flat_map(|child| &child.methods).map(|(name, body)| (key(name), *body));
            coverage.methods.extend(methods.filter(|(key, _)| coverage.executed.contains(key)));
        }
        if !coverage.methods.is_empty() {
            results.add_coverage(coverage);
        }
    }
}
