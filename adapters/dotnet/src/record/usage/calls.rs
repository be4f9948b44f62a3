//! The static call graph of the project's methods.

use rustc_hash::FxHashSet;

use crate::program::state::{SharedState, dispatch};
use crate::program::{MethodId, Program, TypeId};

/// For each method, the methods that it calls, their overrides, and its own lambdas and state machine.
#[derive(Default)]
pub struct Calls(Vec<Vec<MethodId>>);

impl Calls {
    /// A method that only hands the lambda of one of these `handlers` to the router does not lead to it.
    pub fn of(program: &Program, state: &SharedState, handlers: &FxHashSet<MethodId>) -> Self {
        let mut parts = vec![Vec::new(); program.method_count()];
        for (id, type_) in program.types.iter().enumerate() {
            let outer = type_.raw_name.match_indices('+').flat_map(|(at, _)| program.raw_named(&type_.raw_name[..at]));
            let homes: Vec<TypeId> = outer.chain([id]).collect();
            for method in program.methods_of(id) {
                let name = &*program.method(method).raw_name;
                if let Some(parent) = parent_of_lambda(name).filter(|_| !handlers.contains(&method)) {
                    homes
                        .iter()
                        .flat_map(|&home| dispatch::named(program, home, parent))
                        .for_each(|parent| parts[parent].push(method));
                }
            }
        }
        let of_method = |(method, mut found): (MethodId, Vec<MethodId>)| {
            found.extend(state.calls[method].iter().flat_map(|callee| state.overrides[*callee].iter().chain([callee])));
            found.extend(dispatch::machines(program, method).flat_map(|it| program.methods_of(it)));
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
