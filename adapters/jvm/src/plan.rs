//! The file that tells the agent what to probe, and what to leave out. `Plan.java` reads it.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use ekstazi_base::{Error, lines};
use ekstazi_core::run::Execution;

use crate::numbering::Numbering;
use crate::state::{Holders, Place};
use crate::units::Units;
use crate::{Role, TestRun};

const HOLDER: &str = "*";
const PLAIN: &str = "-";

/// Writes the plan into the execution's folder, where the agent puts its traces too.
pub(crate) fn write(
    execution: &Execution,
    units: &Units,
    test_run: &TestRun,
    numbering: &Numbering,
    holders: &Holders,
) -> Result<PathBuf, Error> {
    let mut text = lines::join([numbering.len().to_string()]);
    for class in &test_run.classes {
        text += &lines::join(["unit", class]);
    }
    text += &methods(execution, units);
    text += &gate(execution, test_run);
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
    for state in &holders.states {
        if let Place::StaticField(name) = &state.place {
            watched[state.class].push(&**name);
        }
    }
    for (id, class) in numbering.program.classes().iter().enumerate() {
        let head = ["class", &class.name.replace('/', "."), &numbering.look_up(id).to_string()];
        text += &lines::join(head.into_iter().chain(watched[id].iter().copied()));
        let mark = |probe| if holders.windows.contains(&probe) { HOLDER } else { PLAIN };
        text += &match class.facts {
            Some(_) => lines::join(
                numbering.methods(id).map(|(probe, method)| [mark(probe), &method.name, &method.descriptor].concat()),
            ),
            None => lines::join([HOLDER]),
        };
    }
    let path = execution.folder().join("plan.txt");
    fs::write(&path, text).map_err(Error::file("write", &path))?;
    Ok(path)
}

/// The units that are methods, in the classes that run. The build tool skips the other classes as a whole.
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

fn gate(execution: &Execution, test_run: &TestRun) -> String {
    let gate = execution.admission();
    let clock = gate.deadline.iter().map(|it| lines::join(["clock", &it.clock.to_string_lossy(), &it.ms.to_string()]));
    let stop = gate.stop.iter().map(|file| lines::join(["stop", &file.to_string_lossy()]));
    let retries = test_run.retries.then(|| lines::join(["retries", &execution.folder().to_string_lossy()]));
    clock.chain(stop).chain(retries).collect()
}
