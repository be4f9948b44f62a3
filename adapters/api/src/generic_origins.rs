//! Tells from a generic trace which keys a unit used itself, and through what it inherited the others.

use std::collections::BTreeMap;

use ekstazi_core::model::Origin;
use ekstazi_core::run::KeyId;
use ekstazi_core::store::Origins;
use ekstazi_core::trace::{Context, ContextId, Trace, UnitTrace};

/// A trace, with the keys of its code and of its uses.
pub(crate) struct KeyedTrace<'a> {
    trace: &'a Trace,
    code: &'a [KeyId],
    uses: &'a [Result<Vec<KeyId>, String>],
    /// What it means to inherit from each named context.
    names: BTreeMap<ContextId, Origin>,
}

impl<'a> KeyedTrace<'a> {
    pub fn new(trace: &'a Trace, code: &'a [KeyId], uses: &'a [Result<Vec<KeyId>, String>]) -> Self {
        let states = trace.states.iter().map(|(name, &context)| (context, Origin::State(name.clone())));
        let units = trace.units.iter().map(|(name, unit)| (unit.context, Origin::OtherTest(name.clone())));
        let names = states.chain(units).chain([(Trace::OUTSIDE_UNITS, Origin::OutsideTests)]).collect();
        Self { trace, code, uses, names }
    }

    pub fn origins(&self, unit: &UnitTrace) -> Origins {
        let (trace, mut origins) = (self.trace, Origins::default());
        let mut own = self.keys(&trace.contexts[unit.context]);
        // A use counts for all open units, so one that two of them have may be either's.
        for name in &unit.parallel {
            let theirs = self.keys(&trace.contexts[trace.units[name].context]);
            let shared = own.extract_if(.., |key| theirs.binary_search(key).is_ok());
            origins.inherit(Origin::ParallelTest(name.clone()), shared);
        }
        origins.own(own);
        for &inherited in trace.contexts[unit.context].inherits.iter().chain(&[Trace::OUTSIDE_UNITS]) {
            let keys = trace.closure([inherited]).into_iter().flat_map(|context| self.keys(context));
            origins.inherit(self.names.get(&inherited).cloned().unwrap_or(Origin::Unnamed), keys);
        }
        origins
    }

    /// The keys of what one context used, in ascending order.
    fn keys(&self, context: &Context) -> Vec<KeyId> {
        let code = context.code.iter().filter_map(|number| self.code.get(*number));
        let uses = context.uses.iter().filter_map(|id| self.uses[*id].as_ref().ok()).flatten();
        let mut keys: Vec<KeyId> = code.chain(uses).copied().collect();
        keys.sort_unstable();
        keys
    }
}
