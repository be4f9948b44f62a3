//! The types that the tests take from assemblies which are neither in the output folder nor a part of .NET.
//!
//! The host finds such an assembly by its own means, so nothing can be known of its types: any of them may mark a test.

use std::fs;
use std::path::PathBuf;

use ekstazi_formats::assembly::{Assembly, Name, Reading};
use rustc_hash::FxHashSet;

use super::Program;
use super::lineage::Lineage;
use super::output::Output;

pub struct Outside {
    /// The types of the shared frameworks that lie outside `System`. None if no assembly is missing.
    shared_types: Option<FxHashSet<Name>>,
}

impl Outside {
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

    /// Whether one of these types comes from outside.
    pub fn has_any<'a>(&self, names: impl IntoIterator<Item = &'a str>, lineage: &Lineage<'_>) -> bool {
        let Some(shared) = &self.shared_types else { return false };
        names.into_iter().any(|name| !name.starts_with("System.") && !shared.contains(name) && !lineage.defines(name))
    }
}
