//! Recognises types from assemblies that are neither in the output folder nor a part of .NET.
//!
//! Only the test host can find such an assembly, so nothing is known of its types. Any of them may mark a test.

use std::fs;
use std::path::PathBuf;

use ekstazi_formats::assembly::{Assembly, Name, Reading};
use rustc_hash::FxHashSet;

use super::Program;
use super::hierarchy::Hierarchy;
use super::output::Output;

pub struct ExternalTypes {
    /// The types of the shared frameworks outside the `System` namespace. `None` if every referenced assembly was
    /// found.
    shared_types: Option<FxHashSet<Name>>,
}

impl ExternalTypes {
    /// `frameworks` are the folders of the shared frameworks that the host may run on.
    pub fn of(program: &Program, output: &Output, frameworks: &[PathBuf]) -> Self {
        let assemblies = program.modules.iter().map(|module| &module.assembly).chain(program.libraries.assemblies());
        let read: FxHashSet<&Name> = assemblies.clone().map(|assembly| &assembly.name).collect();
        let others: FxHashSet<&Name> =
            assemblies.flat_map(|it| &it.references).filter(|it| !read.contains(it)).collect();
        let find = |name: &str| frameworks.iter().map(|it| it.join(format!("{name}.dll"))).find(|path| path.is_file());
        let is_system = |name: &str| name.starts_with("System.") && output.library_names().all(|it| it != name);
        if others.iter().all(|name| is_system(name) || find(name).is_some()) {
            return Self { shared_types: None };
        }
        let shared = others.iter().filter(|name| !is_system(name)).filter_map(|name| fs::read(find(name)?).ok());
        let shared = shared.filter_map(|bytes| Assembly::read(&bytes, Reading { root: None, skip_bodies: true }).ok());
        Self { shared_types: Some(shared.flat_map(|assembly| assembly.types).map(|type_| type_.name).collect()) }
    }

    /// Whether any of these types is external.
    pub fn has_any<'a>(&self, names: impl IntoIterator<Item = &'a str>, hierarchy: &Hierarchy<'_>) -> bool {
        let Some(shared) = &self.shared_types else { return false };
        names.into_iter().any(|name| !name.starts_with("System.") && !shared.contains(name) && !hierarchy.defines(name))
    }
}
