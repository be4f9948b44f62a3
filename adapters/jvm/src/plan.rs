//! The file that tells the agent what to probe. `Plan.java` reads it.

use std::fs;
use std::path::{Path, PathBuf};

use ekstazi_core::internal::{Error, lines};

use crate::numbering::Numbering;
use crate::state::{Holders, Place};
use crate::{Role, TestRun};

const HOLDER: &str = "*";
const PLAIN: &str = "-";

/// Writes the plan into `folder`, where the agent puts its traces too.
pub(crate) fn write(
    folder: &Path,
    test_run: &TestRun,
    numbering: &Numbering,
    holders: &Holders,
) -> Result<PathBuf, Error> {
    let mut text = lines::join([numbering.len().to_string()]);
    for class in &test_run.classes {
        text += &lines::join(["unit", class]);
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
    let path = folder.join("plan.txt");
    fs::write(&path, text).map_err(Error::file("write", &path))?;
    Ok(path)
}
