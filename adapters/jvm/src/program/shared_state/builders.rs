//! The state builders of each kind of place.

use ekstazi_formats::classfile::{Method, Use, access};
use rustc_hash::FxHashMap;

use super::callers::Callers;
use super::calls::Calls;
use super::fields::{FieldId, Fields, UsedField};
use super::{EXTENSION_STORE, SCRATCH, is_library, known_types, result_of};
use crate::program::numbering::{Numbering, ProbeId};

/// The builders of Jupiter's extension store: its users, and the callers that compute a value for a user to `put`.
pub(super) fn store_builders<'a>(users: &[(ProbeId, &'a Method)], callers: &Callers<'a>) -> Vec<(ProbeId, &'a Method)> {
    let puts = |method: &Method| method.calls.iter().any(|it| &*it.owner == EXTENSION_STORE && &*it.name == "put");
    let setters = users.iter().copied().filter(|(_, method)| puts(method) && has_parameters(method));
    let mut builders = callers.climb(setters.collect(), |caller, _| has_parameters(caller));
    builders.extend(users.iter().copied());
    builders.into_iter().collect()
}

/// The builders of a static field: the methods that may change it or an object reachable from it, directly or through
/// an accessor.
pub(super) fn static_builders<'a>(
    id: FieldId,
    numbering: &Numbering<'a>,
    fields: &Fields<'a>,
    callers: &Callers<'a>,
    calls: &Calls,
) -> Vec<(ProbeId, &'a Method)> {
    let used = &fields.all[id];
    let returns_mutable = |method: &Method| !fields.is_immutable(result_of(method)) && result_of(method) != SCRATCH;
    let mut builders: FxHashMap<ProbeId, &Method> = FxHashMap::default();
    let mut accessors = Vec::new();
    for &(probe, method, how) in used.uses.iter().filter(|(_, _, how)| fields.may_change(used, how)) {
        if let Some(callees) = calls.only_calls_on(probe, id).filter(|_| matches!(how, Use::Receiver(_))) {
            builders.extend(callees.into_iter().filter_map(|callee| Some((callee, numbering.method(callee)?))));
            continue;
        }
        builders.insert(probe, method);
        let mixes = matches!(how, Use::Write | Use::ResultOf(..)) || calls.has_load(probe, id, |load| load.is_mixed);
        let returns = returns_mutable(method) && (mixes || calls.has_load(probe, id, |load| load.is_returned));
        // `computeIfAbsent` computes the value during the call, so the method's argument is only the key.
        let stores_argument = mixes
            && has_parameters(method)
            && !method.descriptor.starts_with(&format!("({SCRATCH})"))
            && !matches!(how, Use::Receiver(name) if &**name == "computeIfAbsent");
        if returns || stores_argument {
            accessors.push((probe, method));
        }
    }
    // A caller that only forwards is an accessor too: it returns the same object, or sets a part of it.
    let climbed = callers.climb(accessors, |caller, accessor| {
        let returns_same =
            returns_mutable(caller) && result_of(caller) == result_of(accessor) && !has_parameters(caller);
        let sets_part = caller.access & access::STATIC != 0
            && has_parameters(caller)
            && result_of(caller) == "V"
            && !has_parameters(accessor);
        let is_synthetic_accessor =
            accessor.access & access::SYNTHETIC != 0 && (returns_mutable(caller) || has_parameters(caller));
        let is_overload = has_parameters(caller) && has_parameters(accessor) && caller.name == accessor.name;
        let passes_on = has_parameters(caller)
            && has_parameters(accessor)
            && result_of(caller) == "V"
            && fields.project_calls(caller) == 1;
        returns_same || sets_part || is_synthetic_accessor || is_overload || passes_on
    });
    builders.extend(climbed);
    builders.into_iter().collect()
}

/// The instance fields that may hold the object in a static field, because code hands that object on.
pub(super) fn aliases<'a>(used: &'a UsedField, fields: &'a Fields<'a>) -> impl Iterator<Item = &'a UsedField<'a>> {
    let hands_on = |how: &Use| matches!(how, Use::Argument(..) | Use::Returned | Use::Other);
    let escapes = used.uses.iter().any(|(_, _, how)| hands_on(how) && fields.may_change(used, how));
    let is_map =
        |field: &UsedField| known_types::is_collection(field.type_name()) && field.type_name().ends_with("Map");
    let fits =
        move |other: &&UsedField| other.field.descriptor == used.field.descriptor || (is_map(used) && is_map(other));
    let candidates = if escapes && !fields.is_own(used.type_name()) { &fields.all[..] } else { &[] };
    candidates.iter().filter(|other| !other.is_static()).filter(fits)
}

/// Whether a static field holds a library's object that only its class's initialiser assigns.
pub(super) fn is_handle(used: &UsedField, fields: &Fields) -> bool {
    let name = used.type_name();
    let is_assigned = used.uses.iter().any(|(_, _, how)| matches!(how, Use::Write | Use::ResultOf(..)));
    !name.is_empty() && is_library(name) && !fields.is_own(name) && known_types::may_keep_state(name) && !is_assigned
}

/// The methods that fill an instance field lazily: they check it and assign it, or use it as a cache.
pub(super) fn lazy_builders<'a>(used: &'a UsedField<'a>) -> Vec<(ProbeId, &'a Method)> {
    type Uses<'u> = &'u [(ProbeId, &'u Method, &'u Use)];
    fn has(uses: Uses, wanted: &[Use]) -> bool {
        uses.iter().any(|(_, _, how)| wanted.contains(how))
    }
    fn calls(uses: Uses, wanted: impl Fn(&str) -> bool) -> bool {
        uses.iter().any(|(_, _, how)| matches!(how, Use::Receiver(name) if wanted(name)))
    }
    let tests = |uses: Uses| match &*used.field.descriptor {
        "Z" => has(uses, &[Use::Branch]),
        descriptor => descriptor.len() > 1 && uses[0].1.tests_null && has(uses, &[Use::Inspected, Use::Other]),
    };
    let asks = |uses: Uses| calls(uses, |name| matches!(name, "get" | "containsKey" | "isEmpty"));
    let by_method = || used.uses.chunk_by(|(left, ..), (right, ..)| left == right);
    let (is_tested, is_asked) = (by_method().any(tests), by_method().any(asks));
    let builds = |uses: Uses| {
        // One method may check the field, and call another without arguments to fill it.
        let loads = !has_parameters(uses[0].1);
        let assigns = (tests(uses) || (is_tested && loads)) && has(uses, &[Use::Write]);
        let caches = (asks(uses) || (is_asked && loads))
            && calls(uses, |name| matches!(name, "put" | "putAll" | "add" | "addAll"));
        assigns || caches || calls(uses, |name| known_types::fills_on_demand(used.type_name(), name))
    };
    by_method().filter(|uses| builds(uses)).map(|uses| (uses[0].0, uses[0].1)).collect()
}

fn has_parameters(method: &Method) -> bool {
    !method.descriptor.starts_with("()")
}
