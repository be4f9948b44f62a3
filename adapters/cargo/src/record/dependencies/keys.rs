//! The keys for the code of a test program, and of the programs that its tests start.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ekstazi_core::inputs::Inputs;
use ekstazi_core::model::{Key, Kind, Track};
use ekstazi_core::run::{KeyId, Run, TestResults};
use ekstazi_core::trace::{Access, FileUse, Found, Input, Outputs, Trace};
use rustc_hash::FxHashMap;

use super::nameable::{NameableKeys, all_variables};
use super::walks::walker_of;
use crate::program::code_map::{Checksums, FunctionId, Structure, Walker};
use crate::program::current::{START_UP, in_program};
use crate::program::symbols::Effects;
use crate::record::log::{Event, Log, Process, format};

pub struct Keys<'a> {
    pub structure: &'a Structure,
    /// The test program's path, with symbolic links resolved.
    pub program: &'a Path,
    /// The variables that had other values in the test's process than when the tests were chosen.
    pub late_variables: BTreeSet<String>,
    pub inputs: &'a Inputs,
    pub run: &'a Run,
    target: PathBuf,
    /// For each function, its key without and with its lines.
    ids: Vec<[Option<KeyId>; 2]>,
    children: FxHashMap<PathBuf, Option<Structure>>,
    nameable: NameableKeys,
}

impl<'a> Keys<'a> {
    pub fn new(structure: &'a Structure, program: &'a Path, target: &Path, inputs: &'a Inputs, run: &'a Run) -> Self {
        let (ids, target) =
            (vec![[None; 2]; structure.functions.len()], dunce::canonicalize(target).unwrap_or(target.into()));
        Self {
            structure,
            program,
            late_variables: BTreeSet::new(),
            inputs,
            run,
            target,
            ids,
            children: FxHashMap::default(),
            nameable: NameableKeys::default(),
        }
    }

    /// The keys of the functions that a test entered in its own program.
    pub fn of_own(
        &mut self,
        test: Option<&str>,
        functions: &[FunctionId],
        effects: Effects,
        results: &mut TestResults,
    ) -> Vec<KeyId> {
        let kind = self.kind(effects);
        let mut keys: Vec<Key> = keys_of_effects(effects).collect();
        // Only tests of the standard harness have a descriptor. If one of those lacks it, the whole program counts.
        let has_harness = self.structure.harness.is_some();
        let descriptor = test.filter(|test| self.structure.tests.contains_key(*test));
        if self.run.options.track != Track::Method || (has_harness && descriptor.is_none()) {
            keys.push(Key::new(if kind == Kind::Code { Kind::Module } else { kind }, ""));
            return keys.into_iter().map(|key| results.id(key)).collect();
        }
        keys.extend(descriptor.map(|test| Key::new(kind, Checksums::attributes_of(test))));
        keys.push(Key::new(kind, START_UP));
        let mut ids: Vec<KeyId> = keys.into_iter().map(|key| results.id(key)).collect();
        for &function in functions {
            let key = || results.id(Key::new(kind, &self.structure.functions[function as usize].name));
            ids.push(*self.ids[function as usize][usize::from(kind != Kind::Code)].get_or_insert_with(key));
        }
        ids
    }

    /// The keys that [`Self::of_own`] has made for these functions.
    pub fn known<'k>(&'k self, functions: &'k [FunctionId]) -> impl Iterator<Item = KeyId> + 'k {
        functions.iter().flat_map(|&function| self.ids[function as usize]).flatten()
    }

    /// The keys for a walk over the environment, by a test that entered these functions and read these files.
    pub fn of_walk<'p>(
        &mut self,
        walker: Walker,
        functions: &[FunctionId],
        files: impl Iterator<Item = &'p Path>,
        results: &mut TestResults,
    ) -> Vec<KeyId> {
        let structure = self.structure;
        if walker != Walker::Library || !structure.has_all_literals {
            return vec![results.id(all_variables())];
        }
        let functions = functions.iter().map(|&function| &structure.functions[function as usize]);
        let of_code = self.nameable.of_code(self.program, &structure.library_literals, functions, results);
        let files = files.filter_map(|path| Some((path, self.inputs.immutable_file_keys(path).pop()?.name)));
        files.map(|(path, name)| self.nameable.of_file(path, &name, results)).chain(of_code).collect()
    }

    /// Reads the code maps of the other programs that reported to a log.
    pub fn read_children(&mut self, log: &Log) {
        for process in log.processes.values().filter(|process| process.program != self.program) {
            self.children.entry(process.program.clone()).or_insert_with_key(|program| Structure::read(program));
        }
    }

    /// The code map of such a program.
    pub fn structure_of_child(&self, process: &Process) -> Option<&Structure> {
        self.children.get(&process.program)?.as_ref().filter(|it| is_of(process, it))
    }

    /// The keys of what another program of the build executed, and who walked over the environment there.
    pub fn of_child<'p>(
        &mut self,
        (process, was_watched): (&Process, bool),
        probes: impl Iterator<Item = &'p u32>,
        events: &[&Event],
        results: &mut TestResults,
    ) -> Result<(Vec<KeyId>, Option<Walker>), String> {
        let read = FileUse { path: process.program.clone(), access: Access::Read, found: Found::File };
        let as_file = self.inputs.file_keys(&read, &Outputs::default())?;
        let path = process.program.strip_prefix(&self.target).ok().and_then(Path::to_str);
        let structure = self.children[&process.program].as_ref().filter(|it| is_of(process, it));
        let (Some(path), Some(structure)) = (path, structure) else {
            let walker = events.iter().any(|event| event.kind == format::WALK).then_some(Walker::Project);
            return Ok((as_file.into_iter().map(|key| results.id(key)).collect(), walker));
        };
        let probes: Vec<u32> = probes.copied().collect();
        let functions = || structure.functions_at(&probes).map(|function| &structure.functions[function as usize]);
        let effects = functions().fold(structure.start_up.effects, |all, function| all | function.reach.effects);
        let shows_lines = process.has_printed_location || events.iter().any(|event| reads_line(event, structure));
        let kind = self.kind(if shows_lines { Effects::READS_LINES } else { effects });
        let names: Vec<&str> = match self.run.options.track {
            Track::Method => functions().map(|function| function.name.as_str()).chain([START_UP]).collect(),
            _ => vec![""],
        };
        let keys = names.into_iter().map(|name| Key::new(kind, in_program(name, path)));
        let mut ids: Vec<KeyId> =
            keys.chain(keys_of_effects(effects.unless_watched(was_watched))).map(|key| results.id(key)).collect();
        let walker = events.iter().filter_map(|event| walker_of(event, structure)).max();
        if walker == Some(Walker::Library) {
            ids.extend(self.nameable.of_code(&process.program, &structure.library_literals, functions(), results));
        }
        Ok((ids, walker))
    }

    pub fn of_input<State, Note>(
        &self,
        input: &Input,
        trace: &Trace<State, Note>,
        results: &mut TestResults,
    ) -> Result<Vec<KeyId>, String> {
        match input {
            Input::Key(key) if key.kind == Kind::Variable && self.late_variables.contains(&key.name) => {
                Err(format!("{key} had another value when the tests were chosen"))
            }
            input => results.ids_of(input, trace, self.inputs),
        }
    }

    fn kind(&self, effects: Effects) -> Kind {
        if effects.has(Effects::READS_LINES) || !self.run.options.smart_checksums {
            Kind::TypeBytes
        } else {
            Kind::Code
        }
    }
}

/// Whether an event shows that a program with this code map learned the line of a log message.
pub fn reads_line(event: &Event, structure: &Structure) -> bool {
    event.kind == format::LINE && structure.plainly_named.binary_search(&event.details[0]).is_err()
}

/// The keys for what code with these effects can use without any hook seeing it.
pub fn keys_of_effects(effects: Effects) -> impl Iterator<Item = Key> {
    let variables = effects.has(Effects::READS_ALL_VARIABLES).then(all_variables);
    let calls =
        effects.has(Effects::BYPASSES_HOOKS).then(|| Key::new(Kind::Outside, "system:calls past the C library"));
    variables.into_iter().chain(calls)
}

/// Whether a structure is that of the program which a process ran, and not of a later build.
fn is_of(process: &Process, structure: &Structure) -> bool {
    structure.probes.len() as u64 == process.probes
}
