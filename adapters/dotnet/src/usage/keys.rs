//! The keys for the code that a unit depends on, at the level of tracking that the user chose.

use ekstazi_core::config::Options;
use ekstazi_core::model::{Key, Kind, Track};
use ekstazi_core::run::{KeyId, TestResults};
use rustc_hash::FxHashMap;

use super::closure::Closure;
use super::libraries::Named;
use crate::program::{Program, TypeId};

pub struct Keys<'a> {
    program: &'a Program,
    options: &'a Options,
    libraries: Named,
    /// By the number of the method or the type.
    known: FxHashMap<(Kind, usize), KeyId>,
}

impl<'a> Keys<'a> {
    /// The types in `around` act on all tests.
    pub fn new(program: &'a Program, around: &[TypeId], options: &'a Options) -> Self {
        Self { program, options, libraries: Named::by(program, around), known: FxHashMap::default() }
    }

    pub fn of(&mut self, closure: Closure, findings: &mut TestResults) -> Result<Vec<KeyId>, String> {
        let libraries = self.libraries.in_closure(&closure);
        let Closure { methods, types, inspected, inputs: mut keys, problem, .. } = closure;
        problem.map_or(Ok(()), Err)?;
        let program = self.program;
        keys.extend(program.libraries.behind(libraries).map(|name| findings.id(Key::new(Kind::Library, name))));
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
