//! The keys for the code that a unit depends on, at the level of tracking that the user chose.

use ekstazi_core::internal::{Findings, Key, KeyId, Kind, Options, Track};
use rustc_hash::FxHashMap;

use super::closure::Closure;
use crate::program::Program;

pub struct Keys<'a> {
    program: &'a Program,
    options: &'a Options,
    /// By the number of the method or the type.
    known: FxHashMap<(Kind, usize), KeyId>,
}

impl<'a> Keys<'a> {
    pub fn new(program: &'a Program, options: &'a Options) -> Self {
        Self { program, options, known: FxHashMap::default() }
    }

    pub fn of(&mut self, closure: Closure, findings: &mut Findings) -> Result<Vec<KeyId>, String> {
        let Closure { methods, types, inspected, inputs: mut keys, problem, .. } = closure;
        problem.map_or(Ok(()), Err)?;
        let program = self.program;
        let mut id = |kind: Kind, number: usize| {
            let key = || match kind {
                Kind::Code => program.key_of(number),
                _ => Key::new(kind, &*program.types[number].name),
            };
            *self.known.entry((kind, number)).or_insert_with(|| findings.id(key()))
        };
        match self.options.track {
            // The lines are in the symbols, which cannot be split by type.
            _ if !self.options.smart_checksums => keys.push(findings.id(Key::new(Kind::TypeBytes, ""))),
            Track::Method => {
                keys.extend(methods.all.into_iter().map(|method| id(Kind::Code, method)));
                keys.extend(types.all.into_iter().map(|type_| id(Kind::Shape, type_)));
                keys.extend(inspected.all.into_iter().map(|type_| id(Kind::Members, type_)));
            }
            Track::Class => keys.extend(types.all.into_iter().map(|type_| id(Kind::Type, type_))),
            _ => keys.push(findings.id(Key::new(Kind::Module, ""))),
        }
        Ok(keys)
    }
}
