//! Coverage under selection. `docs/design/coverage.md` has the rules.

mod data_file;
mod segments;

use std::path::{Path, PathBuf};

use ekstazi_base::{Error, relative_to};
use ekstazi_core::model::Trigger;
use ekstazi_core::run::{Choice, Execution, Measurement};
use ekstazi_core::trace::{Access, Found, Input, Trace};
use ekstazi_witness::{Observation, Seen, Source};

use super::TestRun;
use crate::program::Program;
use crate::program::jacoco::ProbeMap;

pub(crate) use segments::{Segment, Segments};

/// The tools that rewrite classes before the JVM starts, each with a part of its runtime's file name, and a text that it
/// leaves in those classes.
const REWRITERS: [(&str, &str, &str); 3] = [
    ("JaCoCo's offline instrumentation", "jacoco", "$jacocoInit"),
    ("Clover", "clover", "com_atlassian_clover"),
    ("Cobertura", "cobertura", "cobertura/coveragedata"),
];

/// An agent that measures the coverage of the tests.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CoverageAgent {
    /// JaCoCo, which writes this file when the JVM exits.
    Jacoco {
        /// Its data file.
        file: PathBuf,
        /// Whether it keeps what the file held.
        appends: bool,
    },
    /// Any other, whose data cannot be added to.
    Other(String),
}

/// A check in the build that fails it if the coverage of an execution is too low.
#[derive(Clone, Debug)]
pub struct Gate {
    /// The goal or the task, for people.
    pub name: String,
    /// Whether it reads JaCoCo's data.
    pub is_jacoco: bool,
}

/// An execution that JaCoCo measures.
pub(crate) struct Jacoco {
    pub probes: ProbeMap,
    file: PathBuf,
    appends: bool,
}

impl Jacoco {
    /// Tells the choice how the execution's coverage is measured and checked.
    pub fn prepare(test_run: &TestRun, program: &Program, choice: &mut Choice) -> Option<Self> {
        let other_tool = other_tool(test_run, program);
        let jacoco = match &test_run.coverage {
            Some(CoverageAgent::Jacoco { file, appends }) if other_tool.is_none() => {
                Some(Self { probes: ProbeMap::of(program), file: file.clone(), appends: *appends })
            }
            _ => None,
        };
        let unfilled = test_run.gates.iter().filter(|gate| !gate.is_jacoco || jacoco.is_none());
        let gates = unfilled.map(|gate| format!("the coverage gate {}", gate.name));
        for name in gates.chain(other_tool.map(|tool| format!("the coverage measurement of {tool}"))) {
            choice.apply(&Trigger::CoverageGate { name });
        }
        if let Some(jacoco) = &jacoco {
            // A pass of a whole class covers more than the methods that a filter names.
            let is_partial = test_run.triggers.iter().any(|it| matches!(it, Trigger::PartialUnits { .. }));
            choice.carry_coverage(&Measurement {
                tool: if is_partial { "JaCoCo, on parts of classes" } else { "JaCoCo" },
                exists: &|digest| jacoco.probes.has(digest),
                has_gate: !test_run.gates.is_empty(),
            });
        }
        jacoco
    }

    /// Creates the data file before any test is skipped, since a gate passes where the file is missing. If the hits cannot
    /// be added later, the gate then sees too little and fails. Returns false if the file cannot be written.
    pub fn reserve_file(&self, choice: &mut Choice) -> bool {
        let skips = choice.units().iter().any(|unit| !unit.selected);
        let Some(Err(error)) = skips.then(|| data_file::open(&self.file)) else { return true };
        let why = format!("JaCoCo's data cannot be written to {}: {error}", self.file.display());
        choice.apply(&Trigger::NeedsAllTests { why });
        false
    }

    /// Adds the hits of the skipped tests to JaCoCo's data.
    pub fn fill_in(&self, execution: &Execution, program: &Program, has_run: bool) -> Result<(), Error> {
        if execution.units().iter().all(|unit| unit.selected) {
            return Ok(());
        }
        let classes = self.probes.join(&execution.carried_hits());
        let named = classes.iter().map(|hits| (program.classes()[hits.class].name.as_str(), hits));
        data_file::write(&self.file, named, self.appends || has_run).map_err(Error::file("add coverage to", &self.file))
    }
}

/// Why some of the execution's hits are in no trace, if a test started a JVM with JaCoCo in it.
pub(crate) fn in_children(observation: &Observation) -> Option<String> {
    let is_agent = |path: &PathBuf| path.file_name().is_some_and(|it| it.to_string_lossy().contains("jacoco"));
    let mut by_children = observation.sightings.iter().filter(|it| matches!(it.source, Source::Child(_)));
    by_children
        .any(|it| matches!(&it.seen, Seen::File(_, _, path) if is_agent(path) && path.extension() == Some("jar".as_ref())))
        .then(|| "JaCoCo also measures a JVM that a test starts".to_owned())
}

/// Why some hits are in no trace, if a test read a build's classes from outside its classpath.
pub(crate) fn off_the_classpath(traces: &[Trace], test_run: &TestRun, root: &Path) -> Option<String> {
    let is_built = |path: &Path| {
        let mut folders = path.strip_prefix(root).into_iter().flat_map(Path::iter);
        path.extension().is_some_and(|it| it == "class" || it == "jar")
            && folders.any(|it| it == "target" || it == "build")
    };
    let known = || test_run.classpath.iter().map(|entry| &entry.path).chain(&test_run.runner_paths);
    let is_known = |path: &Path| known().any(|known| path.starts_with(known));
    let uses = traces.iter().flat_map(|trace| &trace.uses);
    let mut files = uses.filter_map(|used| match &used.input {
        Input::File(file) if file.access == Access::Read && file.found == Found::File => Some(&file.path),
        _ => None,
    });
    let path = files.find(|path| is_built(path) && !is_known(path))?;
    Some(format!("JaCoCo also measures {}, which is not on the classpath", relative_to(path, root)))
}

fn other_tool(test_run: &TestRun, program: &Program) -> Option<String> {
    let has_library = |part: &str| {
        test_run.classpath.iter().filter_map(|it| it.path.file_name()).any(|it| it.to_string_lossy().contains(part))
    };
    let is_rewritten = |(_, library, text): &&(&str, &str, &str)| {
        let mut classes = program.classes().iter().filter_map(|class| class.facts.as_ref());
        has_library(library) && classes.any(|it| it.bytes().windows(text.len()).any(|part| part == text.as_bytes()))
    };
    let is_off = |property| test_run.properties.get(property).is_some_and(|value| value == "false");
    match &test_run.coverage {
        Some(CoverageAgent::Other(name)) => Some(name.clone()),
        Some(_) if test_run.in_process => Some("JaCoCo in the build tool's own JVM".to_owned()),
        // It writes its report from inside the tests' JVM.
        _ if has_library("quarkus-jacoco") && !is_off("quarkus.jacoco.enabled") => Some("quarkus-jacoco".to_owned()),
        _ => REWRITERS.iter().find(is_rewritten).map(|(name, ..)| (*name).to_owned()),
    }
}
