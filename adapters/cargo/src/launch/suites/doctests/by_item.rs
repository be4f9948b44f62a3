//! Selects doctests by the item that they document. Each depends on its own text, on the library's declarations, and on
//! the bodies of the functions that its program can reach.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;

use ekstazi_base::{modified, normalised, text};
use ekstazi_core::model::{CurrentChecksums, Key, Kind, Reason};
use ekstazi_core::run::{Execution, TestResults};
use ekstazi_core::store::NonPass;

use super::call::{Doctests, is_outlined};
use super::listing::{Doctest, Listing};
use super::{filters, links};
use crate::Error;
use crate::launch::command::shared_libraries;
use crate::launch::suites::single_unit::starts;
use crate::program::compilation::Compilation;
use crate::program::current::CurrentCode;
use crate::program::outline::Outline;
use crate::program::probes;
use crate::program::sources::{sources_of, variables_of};
use crate::record::log::{Hosts, Log, Recording};

/// The documented library, if its doctests can be told apart.
pub struct Library {
    path: PathBuf,
    note: Compilation,
    outline: Outline,
    listing: Listing,
    /// Those that the compiler read for it.
    variables: Vec<String>,
}

impl Library {
    /// With optimisation, a function may be inlined and leave no symbol. Bundled C code is in no source that is compared.
    pub fn of(doctests: &Doctests) -> Option<Self> {
        let arguments = doctests.arguments;
        let name = format!("{}=", arguments.values("--crate-name").pop()?);
        let path = PathBuf::from(arguments.values("--extern").iter().find_map(|it| it.strip_prefix(&name))?);
        let note_path = Compilation::path_for_library(&shared_libraries::original(&path));
        let note =
            Compilation::read(&note_path).filter(|it| it.has_probes && !it.is_optimised && it.options.is_some())?;
        let (sources, built) = (sources_of(&note_path, &note.folder), modified(&note_path));
        // The library must be made of the sources as they are now.
        let is_current = || sources.iter().all(|source| modified(source) <= built);
        if arguments.is_optimised() || !arguments.values("-Clto").is_empty() || has_macro_that_walks(&note) {
            return None;
        }
        let outline = Outline::of(&sources, &note_path.with_extension("outline")).filter(|_| is_current())?;
        let listing = Listing::of(doctests, &path, &outline)?;
        // Cargo does not rebuild the library when a macro's unannounced file changes, so only the library shows what is in it.
        let is_announced = |file: &Path| {
            let is_usual = file.extension().is_some_and(|it| it == "rs" || it == "md") || file.ends_with("Cargo.toml");
            is_usual
                || doctests.configuration.is_output(file)
                || sources.iter().any(|it| normalised(it) == normalised(file))
        };
        let texts = listing
            .files()
            .filter(|file| !doctests.configuration.is_output(file))
            .filter_map(|file| text::read(file).ok());
        let outline = outline.with_other_docs(texts);
        listing.files().all(is_announced).then_some(())?;
        Some(Self { variables: variables_of(&note_path), listing, path, note, outline })
    }

    pub fn run(self, doctests: &Doctests) -> Result<ExitStatus, Error> {
        let units = BTreeSet::from_iter(self.listing.doctests.iter().map(Doctest::unit));
        if units.is_empty() {
            return Ok(ExitStatus::default());
        }
        let code = Code { outline: &self.outline, programs: CurrentCode::new(&doctests.configuration.target) };
        let mut choice = doctests.choose("doctests", units.into_iter().collect(), self.note.options, &code)?;
        let wanted = BTreeSet::from_iter(choice.units().iter().filter(|it| it.selected).map(|it| it.name.clone()));
        let (_, picked) = filters::picking(&self.listing.doctests, |unit| wanted.contains(unit));
        let why = "rustdoc's filters cannot tell it from a doctest that runs";
        choice.add(|unit| picked.contains(unit).then(|| Reason::Forced { why: why.to_owned() }));
        let mut execution = choice.announce();
        let running = BTreeSet::from_iter(
            execution.units().iter().filter(|it| starts(doctests.run, it)).map(|it| it.name.clone()),
        );
        let mut results = TestResults::default();
        if running.is_empty() {
            execution.finish(results, "", &code);
            return Ok(ExitStatus::default());
        }
        let (filters, picked) = filters::picking(&self.listing.doctests, |unit| running.contains(unit));
        execution.ran_anyway(|unit| picked.contains(unit).then(|| Reason::Forced { why: why.to_owned() }));
        execution.admission().admits();
        let mut command = (doctests.command)()?;
        command.args(filters.iter().map(|word| format!("--test-args={word}")));
        let start = Instant::now();
        let (status, output, log) = trace(command, doctests, &execution, &self.note.name)?;
        let ms = start.elapsed().as_millis() as u64 / picked.len().max(1) as u64;
        let expected = self.listing.doctests.iter().filter(|doctest| picked.contains(&doctest.unit())).count();
        let failed = if status.success() { BTreeSet::new() } else { failed_units(&output, &picked, expected) };
        failed.iter().for_each(|unit| results.add_outcome(unit, NonPass::Failed));
        let is_complete = finished(&output) == expected;
        if !is_complete {
            Listing::forget(&self.path);
        }
        let log = if is_complete { log } else { Err("rustdoc did not run the doctests that it had listed".to_owned()) };
        let ran = Ran { units: &picked, ms, shown: shown(&output).filter(|all| all.len() == expected) };
        let recorded = log.and_then(|log| self.add_passes(&log, doctests, &execution, ran, &mut results));
        execution.finish(results, &recorded.err().unwrap_or_default(), &code);
        Ok(status)
    }

    fn add_passes(
        &self,
        log: &Log,
        doctests: &Doctests,
        execution: &Execution,
        ran: Ran,
        results: &mut TestResults,
    ) -> Result<(), String> {
        let programs = links::described(log, &execution.folder().join(LINKS));
        let may_bypass_hooks = programs.as_ref().is_none_or(|all| all.iter().any(|it| it.bypasses_hooks));
        let mut shared = doctests.input_keys(
            (log, may_bypass_hooks),
            execution,
            |path| is_outlined(path, &self.path, &self.outline),
            results,
        )?;
        shared.extend(self.variables.iter().map(|name| results.id(Key::new(Kind::Variable, name))));
        // Bodies may have grown since rustdoc listed the doctests. Its output has their present lines, unless it is quiet.
        let with_lines = || match ran.shown {
            None if self.listing.sources == self.outline.exact => Some(self.listing.doctests.clone()),
            None => Some(Listing::ask(doctests, &self.path, &self.outline)?.doctests),
            shown => shown,
        };
        let key_of = |word: &str| self.outline.body(word).map(|key| results.id(key));
        let linked = programs.and_then(|all| links::by_unit(&all, &self.listing.doctests, with_lines, key_of));
        let items = BTreeMap::from_iter(self.listing.doctests.iter().map(|doctest| (doctest.unit(), doctest)));
        for (unit, doctest) in items.iter().filter(|(unit, _)| ran.units.contains(*unit)) {
            let own = self.outline.keys(doctest.file.as_ref(), &doctest.item, linked.is_some());
            let bodies = linked.iter().filter_map(|all| all.get(unit)).flatten();
            let keys = own.into_iter().map(|key| results.id(key)).chain(bodies.chain(&shared).copied()).collect();
            results.pass(unit, ran.ms, keys);
        }
        Ok(())
    }
}

/// What a run of rustdoc has done.
struct Ran<'a> {
    units: &'a BTreeSet<String>,
    /// The time of each.
    ms: u64,
    /// All its doctests, if its output names them.
    shown: Option<Vec<Doctest>>,
}

/// The folder in which the linker shim describes each program.
const LINKS: &str = "links";

/// The library's parts, and the other programs of the build, which a doctest may start.
struct Code<'a> {
    outline: &'a Outline,
    programs: CurrentCode,
}

impl CurrentChecksums for Code<'_> {
    fn checksum(&self, key: &Key) -> Option<ekstazi_base::Checksum> {
        self.programs.checksum(key).or_else(|| (key.kind == Kind::Code).then(|| self.outline.checksum(key)))
    }
}

/// Runs rustdoc, and passes its output on. The doctests' own output goes to rustdoc, so they see no difference.
fn trace(
    mut command: Command,
    doctests: &Doctests,
    execution: &Execution,
    library: &str,
) -> Result<(ExitStatus, String, Result<Log, String>), Error> {
    let (configuration, links) = (doctests.configuration, execution.folder().join(LINKS));
    std::fs::create_dir_all(&links).map_err(Error::file("create", &links))?;
    if let Ok(hooks) = &configuration.hooks {
        let linker = doctests.arguments.values("-Clinker=").pop();
        probes::link_doctests_through_shim(
            &mut command,
            hooks,
            [linker.as_deref().unwrap_or("cc").as_ref(), &configuration.sysroot, &links, library.as_ref()],
        );
    }
    if io::stdout().is_terminal()
        && !doctests.given.chooses_output()
        && anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
    {
        command.arg("--test-args=--color=always");
    }
    command.envs(configuration.preload().map(|libraries| ("LD_PRELOAD", libraries)));
    let mut recording = Recording::attach(&mut command, false)?;
    recording.add_witness(Hosts::Doctests)?;
    let mut rustdoc = command.stdout(Stdio::piped()).spawn().map_err(Error::start(&command))?;
    let (mut output, mut buffer) = (Vec::new(), [0; 8192]);
    while let Some(count @ 1..) = rustdoc.stdout.as_mut().and_then(|pipe| pipe.read(&mut buffer).ok()) {
        _ = io::stdout().write_all(&buffer[..count]).and_then(|()| io::stdout().flush());
        output.extend(&buffer[..count]);
    }
    let status = rustdoc.wait().map_err(Error::start(&command))?;
    let log = recording.log().map_err(|error| error.to_string());
    let log = execution.unrecordable().map_or(log, |why| Err(why.to_owned()));
    Ok((status, text::decode(&output).into_owned(), log))
}

/// The harness lists the failed tests after their output. All count as failed unless it has finished the `expected` number.
fn failed_units(output: &str, units: &BTreeSet<String>, expected: usize) -> BTreeSet<String> {
    let listed = output.lines().filter_map(|line| Doctest::named(line.strip_prefix("    ")?)).map(|it| it.unit());
    let failed = BTreeSet::from_iter(listed.filter(|unit| units.contains(unit)));
    if failed.is_empty() || finished(output) != expected { units.clone() } else { failed }
}

/// The doctests that the harness named as it ran them. A mode such as `compile fail` may follow a name.
fn shown(output: &str) -> Option<Vec<Doctest>> {
    let names = output.lines().filter_map(|line| Some(line.strip_prefix("test ")?.rsplit_once(" ... ")?.0));
    names.map(|name| Doctest::named(&name[..=name.rfind(')')?])).collect()
}

/// How many tests the harness's summaries count as passed, failed or ignored.
fn finished(output: &str) -> usize {
    let parts =
        output.lines().filter(|line| line.starts_with("test result: ")).flat_map(|line| line.split(';').take(3));
    parts.filter_map(|part| part.rsplit(' ').nth(1)?.parse::<usize>().ok()).sum()
}

/// Whether a procedural macro of the workspace may walk over the environment. No hook sees that in the compiler.
fn has_macro_that_walks(library: &Compilation) -> bool {
    let walks = |source: &PathBuf| text::read(source).is_ok_and(|it| it.contains("vars()") || it.contains("vars_os()"));
    let notes = library.dependencies.iter().filter_map(|path| Some((path, Compilation::read(path)?)));
    notes.filter(|(_, note)| !note.has_probes).any(|(path, note)| sources_of(path, &note.folder).iter().any(walks))
}
