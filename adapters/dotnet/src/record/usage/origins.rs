//! Tells which keys a unit used itself, and through what it inherited the others. This only explains records.

use ekstazi_core::model::{Kind, Origin};
use ekstazi_core::run::KeyId;
use ekstazi_core::store::Origins;

use super::closure::Closure;
use super::{Consumer, Keys, Usage};
use crate::program::MethodId;
use crate::record::log::ContextKind;

impl Usage<'_> {
    /// `keys` must have made the keys of this closure.
    pub fn origins(&self, unit: &str, closure: &Closure, keys: &Keys) -> Origins {
        let mut origins = Origins::default();
        let mut consumers = Vec::from_iter(closure.consumers.iter().chain(&closure.partly_inherited).copied());
        // A key keeps its first origin, and a builder's name says more than that of the test that called it.
        consumers.sort_unstable_by(|left, right| right.cmp(left));
        for consumer in consumers {
            let [code, more, possible] = self.code_of(consumer);
            let inputs = self.used.get(&consumer).into_iter().flat_map(|used| &used.keys).copied();
            let used = self.keys_of_code(code, keys).chain(self.keys_of_code(more, keys)).chain(inputs);
            match self.origin(unit, consumer) {
                Some(origin) => origins.inherit(origin, used),
                None => origins.own(used),
            }
            origins.inherit(Origin::Unprobed, self.keys_of_code(possible, keys));
        }
        let kept = closure.kept.iter().flat_map(|method| self.keys_of_code(&self.kept[method].methods, keys));
        origins.inherit(Origin::Library, kept);
        origins
    }

    /// The keys of these methods, and of the shapes that they mention.
    fn keys_of_code<'k>(&'k self, code: &'k [MethodId], keys: &'k Keys) -> impl Iterator<Item = KeyId> + 'k {
        code.iter().flat_map(move |&method| {
            let types = self.mentions[method].iter().copied().chain([self.program.owner(method)]);
            types.filter_map(|it| keys.known(Kind::Shape, it)).chain(keys.known(Kind::Code, method))
        })
    }

    /// `None` for the unit's own work.
    fn origin(&self, unit: &str, consumer: Consumer) -> Option<Origin> {
        let context = match consumer {
            Consumer::Context(id) => &self.log.contexts[id],
            Consumer::StateBuilder(id) => {
                let method = self.state.builders[id].method;
                return Some(match &*self.program.method(method).raw_name {
                    ".cctor" => Origin::Initialiser(self.program.types[self.program.owner(method)].name.to_string()),
                    _ => Origin::StateBuilder(self.program.key_of(method).to_string()),
                });
            }
        };
        match context.kind {
            ContextKind::Shared => Some(Origin::OutsideTests),
            _ if context.name == unit => None,
            ContextKind::Unit => Some(Origin::OtherTest(context.name.clone())),
            ContextKind::Group if context.name.is_empty() => Some(Origin::Fixture("of its collection".to_owned())),
            ContextKind::Class | ContextKind::Group | ContextKind::Type => Some(Origin::Fixture(context.name.clone())),
        }
    }
}
