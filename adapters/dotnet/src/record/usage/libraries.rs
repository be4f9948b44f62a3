//! The libraries that the project's code mentions. Libraries have no probes, so a unit depends on each one that its
//! code could call.

use std::collections::BTreeSet;

use ekstazi_formats::assembly::Name;

use super::closure::Closure;
use crate::program::libraries::LibraryId;
use crate::program::{Program, TypeId};

pub struct Named {
    by_method: Vec<BTreeSet<LibraryId>>,
    by_shape: Vec<BTreeSet<LibraryId>>,
    by_members: Vec<BTreeSet<LibraryId>>,
    by_set_up: BTreeSet<LibraryId>,
}

impl Named {
    /// `global_fixtures` are the types that the framework runs for all tests.
    pub fn by(program: &Program, global_fixtures: &[TypeId]) -> Self {
        let of = |names: &[Name]| BTreeSet::from_iter(names.iter().flat_map(|name| program.libraries.defining(name)));
        let by_method = (0..program.method_count()).map(|method| of(&program.method(method).mentions)).collect();
        let by_shape: Vec<_> = program.types.iter().map(|type_| of(&type_.shape_types)).collect();
        let by_members: Vec<_> = program.types.iter().map(|type_| of(&type_.member_types)).collect();
        let set_up = global_fixtures.iter().flat_map(|&type_| program.with_ancestors(type_));
        let by_set_up = set_up.flat_map(|type_| by_shape[type_].union(&by_members[type_])).copied().collect();
        Self { by_method, by_shape, by_members, by_set_up }
    }

    pub fn in_closure(&self, closure: &Closure) -> BTreeSet<LibraryId> {
        let methods = closure.methods.all.iter().map(|&method| &self.by_method[method]);
        let shapes = closure.types.all.iter().map(|&type_| &self.by_shape[type_]);
        let members = closure.inspected.all.iter().chain(closure.questions.iter().map(|(type_, _)| type_));
        let members = members.map(|&type_| &self.by_members[type_]);
        let mut used = self.by_set_up.clone();
        used.extend(methods.chain(shapes).chain(members).flatten());
        used
    }
}
