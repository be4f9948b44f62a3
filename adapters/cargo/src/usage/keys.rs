//! The keys for the code of a test program, and of the programs that its tests start.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ekstazi_core::config::Options;
use ekstazi_core::inputs::Inputs;
use ekstazi_core::model::{Key, Kind, Track};
use ekstazi_core::run::{KeyId, TestResults};
use ekstazi_core::trace::{Access, FileUse, Found, Input, Outputs};
use rustc_hash::FxHashMap;

use super::events::ThreadTrace;
use crate::code::{Checksums, FunctionId, Structure, Traits};
use crate::log::Process;
use crate::suites::today::{START_UP, in_program};

pub struct Keys<'a> {
    pub structure: &'a Structure,
    /// With no symbolic link in it.
    pub program: &'a Path,
    /// The variables that the process had with other values than those at the choice.
    pub unsteady_variables: BTreeSet<String>,
    inputs: &'a Inputs,
    options: &'a Options,
    target: PathBuf,
    /// For each function, its key without and with its lines.
    ids: Vec<[Option<KeyId>; 2]>,
    children: FxHashMap<PathBuf, Option<Structure>>,
}

impl<'a> Keys<'a> {
    pub fn new(
        structure: &'a Structure,
        program: &'a Path,
        target: &Path,
        inputs: &'a Inputs,
        options: &'a Options,
    ) -> Self {
        let (ids, target) =
            (vec![[None; 2]; structure.functions.len()], dunce::canonicalize(target).unwrap_or(target.into()));
        Self {
            structure,
            program,
            unsteady_variables: BTreeSet::new(),
            inputs,
            options,
            target,
            ids,
            children: FxHashMap::default(),
        }
    }

    /// The keys of a test's own functions.
    pub fn of_own(
        &mut self,
        test: Option<&str>,
        functions: &[FunctionId],
        traits: Traits,
        findings: &mut TestResults,
    ) -> Vec<KeyId> {
        let kind = self.kind(traits);
        let mut keys: Vec<Key> = unseen(traits).collect();
        // A test with no descriptor, such as a case of another harness, needs none: all that ran counts.
        let has_harness = self.structure.harness.is_some();
        let descriptor = test.filter(|test| self.structure.tests.contains_key(*test));
        if self.options.track != Track::Method || (has_harness && descriptor.is_none()) {
            keys.push(Key::new(if kind == Kind::Code { Kind::Module } else { kind }, ""));
            return keys.into_iter().map(|key| findings.id(key)).collect();
        }
        keys.extend(descriptor.map(|test| Key::new(kind, Checksums::attributes_of(test))));
        keys.push(Key::new(kind, START_UP));
        let mut ids: Vec<KeyId> = keys.into_iter().map(|key| findings.id(key)).collect();
        for &function in functions {
            let key = || findings.id(Key::new(kind, &self.structure.functions[function as usize].name));
            ids.push(*self.ids[function as usize][usize::from(kind != Kind::Code)].get_or_insert_with(key));
        }
        ids
    }

    /// The keys of what another program of the build executed.
    pub fn of_child<'p>(
        &mut self,
        process: &Process,
        probes: impl Iterator<Item = &'p u32>,
        findings: &mut TestResults,
    ) -> Result<Vec<KeyId>, String> {
        let read = FileUse { path: process.program.clone(), access: Access::Read, found: Found::File };
        let as_file = self.inputs.file_keys(&read, &Outputs::default())?;
        let place = process.program.strip_prefix(&self.target).ok().and_then(Path::to_str);
        self.children.entry(process.program.clone()).or_insert_with_key(|program| Structure::read(program));
        let structure = self.children[&process.program].as_ref().filter(|it| it.probes.len() as u64 == process.probes);
        let (Some(place), Some(structure)) = (place, structure) else {
            return Ok(as_file.into_iter().map(|key| findings.id(key)).collect());
        };
        let probes: Vec<u32> = probes.copied().collect();
        let functions = || structure.functions_at(&probes).map(|function| &structure.functions[function as usize]);
        let traits = functions().fold(structure.start_up.traits, |all, function| all | function.reach.traits);
        let kind = self.kind(if process.has_printed_place { Traits::READS_LINES } else { traits });
        let names: Vec<&str> = match self.options.track {
            Track::Method => functions().map(|function| function.name.as_str()).chain([START_UP]).collect(),
            _ => vec![""],
        };
        let keys = names.into_iter().map(|name| Key::new(kind, in_program(name, place)));
        Ok(keys.chain(unseen(traits)).map(|key| findings.id(key)).collect())
    }

    pub fn of_input(
        &self,
        input: &Input,
        trace: &ThreadTrace,
        findings: &mut TestResults,
    ) -> Result<Vec<KeyId>, String> {
        match input {
            Input::Key(key) if key.kind == Kind::Variable && self.unsteady_variables.contains(&key.name) => {
                Err(format!("{key} was set only after the choice"))
            }
            input => findings.ids_of(input, trace, self.inputs),
        }
    }

    fn kind(&self, traits: Traits) -> Kind {
        if traits.has(Traits::READS_LINES) || !self.options.smart_checksums { Kind::TypeBytes } else { Kind::Code }
    }
}

/// The keys for what code with these traits can use without any hook seeing it.
pub fn unseen(traits: Traits) -> impl Iterator<Item = Key> {
    let variables = traits.has(Traits::READS_ALL_VARIABLES).then(|| Key::new(Kind::Variables, ""));
    let calls = traits.has(Traits::BYPASSES_HOOKS).then(|| Key::new(Kind::Outside, "system:calls past the C library"));
    variables.into_iter().chain(calls)
}
