//! How strongly the production classes depend on each other, as the input for the integration order.

use std::collections::{BTreeMap, BTreeSet};

use ekstazi_core::model::unit_name::declared_name;

use super::{Design, Step};
use crate::integration::{Coupling, Problem};

/// What one class uses of another.
#[derive(Default)]
struct Used<'d> {
    fields: BTreeSet<(&'d str, &'d str)>,
    as_type: u32,
    methods: BTreeSet<(&'d str, &'d str, &'d str)>,
    is_superclass: bool,
}

impl Design {
    /// The production classes and their dependencies. A nested class counts as a part of its top-level class.
    pub fn integration_problem(&self) -> Problem {
        let product =
            || self.types.iter().filter(|it| !it.is_test_code && !it.name.contains('<') && !it.name.ends_with("-info"));
        let names: BTreeSet<&str> = product().map(|type_| declared_name(&type_.name)).collect();
        let mut edges: BTreeMap<(&str, &str), Used> = BTreeMap::new();
        for type_ in self.types.iter().filter(|it| !it.is_test_code && names.contains(declared_name(&it.name))) {
            let from = declared_name(&type_.name);
            let mut note = |other: &str, change: &dyn for<'u> Fn(&'u mut Used<'_>)| {
                if let Some(to) = names.get(declared_name(other)).filter(|to| **to != from) {
                    change(edges.entry((from, to)).or_default());
                }
            };
            for used in &type_.uses {
                note(used, &|_| {});
            }
            let parameters = type_.methods.iter().filter(|it| !it.is_generated).flat_map(|method| &method.parameters);
            let fields = type_.fields.iter().map(|field| &field.type_name);
            for used in fields.chain(parameters) {
                note(used, &|edge| edge.as_type += 1);
            }
            // Only inheritance between top-level classes is fixed. Through nested classes it may form a cycle, which no
            // integration order could respect.
            let bases = type_
                .base
                .iter()
                .filter(|base| type_.is_outermost() && ekstazi_core::model::unit_name::outermost(base) == *base);
            for base in bases {
                note(base, &|edge| edge.is_superclass = true);
            }
            for step in type_.methods.iter().flat_map(|method| &method.steps) {
                let (Step::Call { owner, name, .. } | Step::Field { owner, name, .. }) = step else { continue };
                let Some(to) = names.get(declared_name(owner)).filter(|to| **to != from) else { continue };
                let edge = edges.entry((from, to)).or_default();
                match step {
                    Step::Call { signature, .. } => edge.methods.insert((owner, name, signature)),
                    _ => edge.fields.insert((owner, name)),
                };
            }
        }
        let coupling = |used: Used| Coupling {
            attributes: used.fields.len() as u32 + used.as_type,
            methods: used.methods.len() as u32,
            is_superclass: used.is_superclass,
        };
        Problem::new(names, edges.into_iter().map(|((from, to), used)| (from, to, coupling(used))))
    }
}
