//! The methods that run for a call although the call does not name them.

use crate::program::{MethodId, Program, TypeId};

/// The flag of a method that can be overridden.
pub const VIRTUAL: u16 = 0x40;

/// For each method, those that override or implement it.
pub fn overrides(program: &Program) -> Vec<Vec<MethodId>> {
    let mut overrides = vec![Vec::new(); program.method_count()];
    for id in 0..program.types.len() {
        let ancestors = program.with_ancestors(id);
        // A method that the type inherits may implement an interface that only the type names.
        let all = ancestors.iter().flat_map(|&it| program.methods_of(it));
        for method in all.filter(|&it| program.method(it).flags & VIRTUAL != 0) {
            // An explicit implementation has its interface's name before its own.
            let name = program.method(method).raw_name.rsplit('.').next().unwrap_or_default();
            let above =
                ancestors[1..].iter().filter(|&&it| !program.with_ancestors(it).contains(&program.owner(method)));
            above.flat_map(|&it| named(program, it, name)).for_each(|slot| overrides[slot].push(method));
        }
    }
    for all in &mut overrides {
        all.sort_unstable();
        all.dedup();
    }
    overrides
}

/// The state machines that an `async` method or an iterator starts.
pub fn machines(program: &Program, method: MethodId) -> impl Iterator<Item = TypeId> {
    let mentioned = program.method(method).mentions.iter().flat_map(|name| program.named(name)).copied();
    mentioned.filter(|&it| program.types[it].is_generated && named(program, it, "MoveNext").next().is_some())
}

/// A type's methods of one name.
pub fn named(program: &Program, type_: TypeId, name: &str) -> impl Iterator<Item = MethodId> {
    program.methods_of(type_).filter(move |&it| *program.method(it).raw_name == *name)
}
