//! The instructions file, which tells the agent what to probe and which test methods to skip.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use ekstazi_base::{Error, lines};
use ekstazi_core::run::Execution;
use ekstazi_witness::Witness;

use super::units::Units;
use super::{TestRun, rewritten_classes};
use crate::program::Role;
use crate::program::numbering::Numbering;
use crate::program::shared_state::{Place, SharedStates};

/// The marks before a method that gets an exit probe, and before any other.
const EXIT_PROBED: &str = "*";
const PLAIN: &str = "-";

/// Writes the instructions into the execution's folder, where the agent also puts its traces.
pub(crate) fn write(
    execution: &Execution,
    units: &Units,
    test_run: &TestRun,
    numbering: &Numbering,
    shared_states: &SharedStates,
    (witness, measures_coverage): (&Witness, bool),
) -> Result<PathBuf, Error> {
    let mut text = lines::join([numbering.len().to_string()]);
    for class in &test_run.classes {
        text += &lines::join(["unit", class]);
    }
    text += &methods(execution, units);
    text += &admission_lines(execution, test_run);
    if measures_coverage {
        text += &lines::join(["coverage", "jacoco"]);
    }
    if let Some((path, library)) = witness.path().and_then(|path| Some((path, Witness::library().ok()?))) {
        text += &lines::join([if witness.is_audit() { "audit" } else { "witness" }, path, &library.to_string_lossy()]);
    }
    if let Some(file) = rewritten_classes::file(test_run) {
        text += &lines::join(["rewritten", &file.to_string_lossy()]);
    }
    for entry in &test_run.classpath {
        let kind = match entry.role {
            Role::Project if entry.path.is_file() => "jar",
            Role::Project => "folder",
            Role::Library | Role::Snapshot => "library",
        };
        for path in entry.spellings() {
            text += &lines::join([kind, &path.to_string_lossy()]);
        }
    }
    let mut watched = vec![Vec::new(); numbering.classes()];
    for state in &shared_states.states {
        if let Place::StaticField(name) = &state.place {
            watched[state.class].push(&**name);
        }
    }
    for (id, class) in numbering.program.classes().iter().enumerate() {
        let head = ["class", &class.name.replace('/', "."), &numbering.look_up(id).to_string()];
        text += &lines::join(head.into_iter().chain(watched[id].iter().copied()));
        let mark = |probe| if shared_states.exit_probed.contains(&probe) { EXIT_PROBED } else { PLAIN };
        text += &match class.facts {
            Some(_) => lines::join(
                numbering.methods(id).map(|(probe, method)| [mark(probe), &method.name, &method.descriptor].concat()),
            ),
            None => lines::join([EXIT_PROBED]),
        };
    }
    let path = execution.folder().join("instructions.txt");
    fs::write(&path, text).map_err(Error::file("write", &path))?;
    Ok(path)
}

/// The lines for the method units of the classes that run. The build tool skips the other classes as a whole.
fn methods(execution: &Execution, units: &Units) -> String {
    let selected = execution.units().iter().filter(|unit| unit.selected);
    let running: BTreeSet<&str> = selected.map(|unit| units.class_of(&unit.name)).collect();
    let mut text = String::new();
    for unit in execution.units() {
        let class = units.class_of(&unit.name);
        if class != unit.name && running.contains(class) {
            text += &lines::join(["method", &unit.name, class]);
            if !unit.selected {
                text += &lines::join(["skip", &unit.name]);
            }
        }
    }
    text
}

/// The lines for the admission check, by which the agent defers units after a deadline or a failure.
fn admission_lines(execution: &Execution, test_run: &TestRun) -> String {
    let (admission, mut text) = (execution.admission(), String::new());
    if let Some(deadline) = &admission.deadline {
        text += &lines::join(["clock", &deadline.clock.to_string_lossy(), &deadline.ms.to_string()]);
    }
    if let Some(file) = &admission.stop {
        text += &lines::join(["stop", &file.to_string_lossy()]);
    }
    if test_run.retries {
        text += &lines::join(["retries", &execution.folder().to_string_lossy()]);
    }
    text
}
