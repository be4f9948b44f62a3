//! Selects doctests by the item that they document. Each depends on its own text, on the library's declarations, and on
//! the bodies of the functions that its program can reach.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Instant, SystemTime};

use ekstazi_base::{json, normalised, paths_in, text};
use ekstazi_core::model::{CurrentChecksums, Key, Kind, Reason};
use ekstazi_core::run::{Execution, TestResults};
use ekstazi_core::store::NonPass;

use super::call::{Doctests, is_outlined};
use super::filters;
use super::listing::{Doctest, Listing};
use crate::Error;
use crate::launch::command::shared_libraries;
use crate::launch::suites::single_unit::starts;
use crate::program::compilation::Compilation;
use crate::program::current::CurrentCode;
use crate::program::link::{DoctestProgram, Place};
use crate::program::outline::Outline;
use crate::program::probes;
use crate::program::sources::{sources_of, variables_of};
use crate::record::dependencies::doctests::programs_in;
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
        let is_optimised = arguments.has("-O")
            || !arguments.values("-Copt-level=").is_empty()
            || !arguments.values("-Clto").is_empty();
        let (sources, built) = (sources_of(&note_path, &note.folder), modified(&note_path));
        // The library must be made of the sources as they are now.
        let is_current = || sources.iter().all(|source| modified(source) <= built);
        let outline = Outline::of(&sources, &note_path.with_extension("outline"))
            .filter(|_| !is_optimised && is_current() && !has_macro_that_walks(&note))?;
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

    pub fn run(mut self, doctests: &Doctests) -> Result<ExitStatus, Error> {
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
        if self.listing.sources != self.outline.exact {
            self.listing = Listing::ask(doctests, &self.path, &self.outline).unwrap_or(self.listing);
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
        let recorded = log.and_then(|log| self.add_passes(&log, doctests, &execution, (&picked, ms), &mut results));
        execution.finish(results, &recorded.err().unwrap_or_default(), &code);
        Ok(status)
    }

    fn add_passes(
        &self,
        log: &Log,
        doctests: &Doctests,
        execution: &Execution,
        (units, ms): (&BTreeSet<String>, u64),
        results: &mut TestResults,
    ) -> Result<(), String> {
        let inputs =
            doctests.input_keys(log, execution, |path| is_outlined(path, &self.path, &self.outline), results)?;
        let linked = self.linked(log, execution.folder());
        let items = BTreeMap::from_iter(self.listing.doctests.iter().map(|doctest| (doctest.unit(), doctest)));
        for (unit, doctest) in items.iter().filter(|(unit, _)| units.contains(*unit)) {
            let words = linked.as_ref().map(|all| all.get(unit).into_iter().flatten());
            let keys = self.outline.keys(doctest.file.as_ref(), &doctest.item, words);
            let variables = self.variables.iter().map(|name| Key::new(Kind::Variable, name));
            let keys =
                keys.into_iter().chain(variables).map(|key| results.id(key)).chain(inputs.iter().copied()).collect();
            results.pass(unit, ms, keys);
        }
        Ok(())
    }

    /// The words in the symbols that each unit's programs can reach, unless some program is not accounted for.
    fn linked(&self, log: &Log, folder: &Path) -> Option<BTreeMap<String, BTreeSet<String>>> {
        let links: Vec<DoctestProgram> =
            paths_in(&folder.join(LINKS)).map(|it| json::read(&it).ok()).collect::<Option<_>>()?;
        let scratch = |path: &Path| path.parent().and_then(Path::file_name).map(ToOwned::to_owned);
        if !programs_in(log).all(|program| links.iter().any(|link| scratch(&link.path) == scratch(program))) {
            return None;
        }
        let mut linked: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for (place, words) in links.iter().flat_map(|link| &link.doctests) {
            let is_there = |doctest: &&Doctest| match place {
                Place::Named(name) => Doctest::named(name).is_some_and(|it| it.unit() == doctest.unit()),
                Place::Within(file, first, last) if self.listing.sources == self.outline.exact => {
                    *file == doctest.file && (first..=last).contains(&&doctest.line)
                }
                _ => true,
            };
            let owners = Vec::from_iter(self.listing.doctests.iter().filter(is_there));
            owners.first()?;
            owners
                .into_iter()
                .for_each(|doctest| linked.entry(doctest.unit()).or_default().extend(words.iter().cloned()));
        }
        Some(linked)
    }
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

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}
