//! The static call graph of the project's methods.

use rustc_hash::FxHashSet;

use crate::program::state::SharedState;
use crate::program::{MethodId, Program, TypeId};

const VIRTUAL: u16 = 0x40;

/// For each method, the methods that it calls, their overrides, and its own lambdas and state machine.
#[derive(Default)]
pub struct Calls(Vec<Vec<MethodId>>);

impl Calls {
    /// A method that only hands the lambda of one of these `handlers` to the router does not lead to it.
    pub fn of(program: &Program, state: &SharedState, handlers: &FxHashSet<MethodId>) -> Self {
        let named = |type_: TypeId, name: &str| {
            Vec::from_iter(program.methods_of(type_).filter(|&it| *program.method(it).raw_name == *name))
        };
        let mut overrides = vec![Vec::new(); program.method_count()];
        let mut parts = vec![Vec::new(); program.method_count()];
        for (id, type_) in program.types.iter().enumerate() {
            let ancestors = program.with_ancestors(id);
            let outer = type_.raw_name.match_indices('+').flat_map(|(at, _)| program.raw_named(&type_.raw_name[..at]));
            let homes: Vec<TypeId> = outer.chain([id]).collect();
            // A method that the type inherits may implement an interface that only the type names.
            let all = ancestors.iter().flat_map(|&it| program.methods_of(it));
            for method in all.filter(|&it| program.method(it).flags & VIRTUAL != 0) {
                // An explicit implementation has its interface's name before its own.
                let name = program.method(method).raw_name.rsplit('.').next().unwrap_or_default();
                let above =
                    ancestors[1..].iter().filter(|&&it| !program.with_ancestors(it).contains(&program.owner(method)));
                above.flat_map(|&it| named(it, name)).for_each(|slot| overrides[slot].push(method));
            }
            for method in program.methods_of(id) {
                let name = &*program.method(method).raw_name;
                if let Some(parent) = parent_of_lambda(name).filter(|_| !handlers.contains(&method)) {
                    homes.iter().flat_map(|&home| named(home, parent)).for_each(|parent| parts[parent].push(method));
                }
            }
        }
        let of_method = |(method, mut found): (MethodId, Vec<MethodId>)| {
            found.extend(state.calls[method].iter().flat_map(|callee| overrides[*callee].iter().chain([callee])));
            let mentioned = program.method(method).mentions.iter().flat_map(|name| program.named(name));
            let machines = mentioned.filter(|&&it| program.types[it].is_generated && !named(it, "MoveNext").is_empty());
            found.extend(machines.flat_map(|&it| program.methods_of(it)));
            found
        };
        Self(parts.into_iter().enumerate().map(of_method).collect())
    }

    /// These methods, and all to which they lead through methods `within` some set.
    pub fn reached(
        &self,
        starts: impl Iterator<Item = MethodId>,
        within: impl Fn(&MethodId) -> bool,
    ) -> FxHashSet<MethodId> {
        let (mut reached, mut waiting) = (FxHashSet::default(), Vec::from_iter(starts));
        while let Some(method) = waiting.pop() {
            if reached.insert(method) {
                waiting.extend(self.0[method].iter().filter(|it| within(it)));
            }
        }
        reached
    }
}

/// The method in which a lambda such as `<Main>b__0_1`, or a local function, is written.
fn parent_of_lambda(name: &str) -> Option<&str> {
    let name = name.strip_prefix('<')?;
    name.split_once(">b__").or_else(|| name.split_once(">g__")).map(|(parent, _)| parent)
}
