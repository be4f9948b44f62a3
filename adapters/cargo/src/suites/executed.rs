//! Which of the project's functions ran, to name the changed ones that did not.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ekstazi_core::model::{Key, Kind};
use ekstazi_core::run::{MethodCoverage, TestResults};
use rustc_hash::FxHashSet;

use crate::code::Structure;
use crate::log::Log;

/// The probes that the processes of one execution passed, by their programs.
#[derive(Default)]
pub struct Executed(BTreeMap<PathBuf, FxHashSet<u32>>);

impl Executed {
    pub fn add(&mut self, log: &Log) {
        for thread in log.threads.values().filter(|thread| !thread.probes.is_empty()) {
            self.0.entry(log.processes[&thread.process].program.clone()).or_default().extend(&thread.probes);
        }
    }

    /// `structure` is that of the test program.
    pub fn report(self, program: &Path, structure: &Structure, findings: &mut TestResults) {
        let key = |name: &str| Key::new(Kind::Code, name);
        let mut survey = MethodCoverage::default();
        survey.methods.extend(structure.methods.iter().map(|(name, body)| (key(name), *body)));
        for (path, probes) in self.0 {
            let child = (path != program).then(|| Structure::read(&path).unwrap_or_default());
            let (own, probes) = (child.as_ref().unwrap_or(structure), Vec::from_iter(probes));
            // Functions that read alike carry a mark, and are one method here.
            let names = own.functions_at(&probes).map(|id| own.functions[id as usize].name.as_str());
            survey
                .executed
                .extend(names.flat_map(|name| [name, name.rsplit_once(" [").map_or(name, |it| it.0)]).map(key));
            // What a child did not execute is named with the tests of its own target.
            let methods = child.iter().flat_map(|child| &child.methods).map(|(name, body)| (key(name), *body));
            survey.methods.extend(methods.filter(|(key, _)| survey.executed.contains(key)));
        }
        if !survey.methods.is_empty() {
            findings.add_coverage(survey);
        }
    }
}
