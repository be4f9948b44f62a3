//! The keys for the code that a unit depends on, at the level of tracking that the user chose.

use ekstazi_core::config::Options;
use ekstazi_core::model::{Key, Kind, Track};
use ekstazi_core::run::{KeyId, TestResults};
use rustc_hash::FxHashMap;

use super::closure::Closure;
use super::libraries::Named;
use crate::program::questions::Question;
use crate::program::{Program, TypeId};

pub struct Keys<'a> {
    program: &'a Program,
    options: &'a Options,
    libraries: Named,
    /// The keys made so far, by their kind and the id of the method or type.
    known: FxHashMap<(Kind, usize), KeyId>,
    answers: FxHashMap<(TypeId, Question), KeyId>,
}

impl<'a> Keys<'a> {
    /// `global_fixtures` are the types that the framework runs for all tests.
    pub fn new(program: &'a Program, global_fixtures: &[TypeId], options: &'a Options) -> Self {
        let (known, answers) = Default::default();
        Self { program, options, libraries: Named::by(program, global_fixtures), known, answers }
    }

    /// The key that has been made for the method or the type with this id.
    pub fn known(&self, kind: Kind, id: usize) -> Option<KeyId> {
        self.known.get(&(kind, id)).copied()
    }

    pub fn of(&mut self, closure: &Closure, test_results: &mut TestResults) -> Result<Vec<KeyId>, String> {
        let libraries = self.libraries.in_closure(closure);
        let Closure { methods, types, inspected, questions, inputs, unrecordable, .. } = closure;
        if let Some(why) = unrecordable {
            return Err(why.clone());
        }
        let (program, mut keys) = (self.program, inputs.clone());
        keys.extend(
            program.libraries.dependencies_of(libraries).map(|name| test_results.id(Key::new(Kind::Library, name))),
        );
        let mut id = |kind: Kind, number: usize| {
            let key = || match kind {
                Kind::Code => program.key_of(number),
                _ => Key::new(kind, &*program.types[number].name),
            };
            *self.known.entry((kind, number)).or_insert_with(|| test_results.id(key()))
        };
        match self.options.track {
            // Line numbers are in the symbol files, which cannot be split by type.
            _ if !self.options.smart_checksums => keys.push(test_results.id(Key::new(Kind::TypeBytes, ""))),
            Track::Method => {
                keys.extend(methods.all.iter().map(|&method| id(Kind::Code, method)));
                keys.extend(types.all.iter().map(|&type_| id(Kind::Shape, type_)));
                keys.extend(inspected.all.iter().map(|&type_| id(Kind::Members, type_)));
                for asked in questions {
                    let new = |(type_, question): &(TypeId, Question)| {
                        test_results.id(question.key(&program.types[*type_].name))
                    };
                    keys.push(*self.answers.entry(asked.clone()).or_insert_with_key(new));
                }
            }
            Track::Class => keys.extend(types.all.iter().map(|&type_| id(Kind::Type, type_))),
            _ => keys.push(test_results.id(Key::new(Kind::Module, ""))),
        }
        Ok(keys)
    }
}
