//! The resources that a resource manager searches: those of an assembly, and those of its satellites.

use std::fs;

use ekstazi_base::{Checksum, Hasher};
use ekstazi_core::model::{Key, Kind};
use ekstazi_formats::assembly::{Assembly, Reading};

use super::Program;
use super::output::Output;

pub const KEY_PREFIX: &str = "translation:";

/// `name` is `ASSEMBLY/CULTURE/BASE-NAME`. The empty culture is the assembly itself, and the empty base name stands
/// for all resources.
pub fn key(name: &str) -> Key {
    Key::new(Kind::Custom, format!("{KEY_PREFIX}{name}"))
}

/// The runtime may ignore case, and may put a namespace before the base name. So every resource counts whose name
/// holds the base name.
pub fn checksum(name: &str, program: &Program, output: &Output) -> Option<Checksum> {
    let name = name.to_lowercase();
    let (owner, rest) = name.split_once('/')?;
    let (culture, base_name) = rest.split_once('/')?;
    let mut hasher = Hasher::new("translation");
    let mut add = |assembly: &Assembly| {
        for (name, content) in assembly.resources.iter().filter(|(name, _)| name.to_lowercase().contains(base_name)) {
            hasher.part(name).checksum(*content);
        }
    };
    if culture.is_empty() {
        program.modules.iter().filter(|it| it.assembly.name.to_lowercase() == owner).for_each(|it| add(&it.assembly));
    }
    let end = format!("/{culture}/{owner}.resources.dll");
    for path in output.satellites.iter().filter(|path| path.to_string_lossy().to_lowercase().ends_with(&end)) {
        add(&Assembly::read(&fs::read(path).ok()?, Reading::default()).ok()?);
    }
    Some(hasher.finish())
}
