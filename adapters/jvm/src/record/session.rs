//! One execution of JVM tests, for any build tool: what to skip before it, and what to record after it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ekstazi_base::Error;
use ekstazi_core::inputs::Inputs;
use ekstazi_core::model::{CaseReport, CoverageGate, Granularity, Mode, Reason, Scope, ScopeReport, UnitReport};
use ekstazi_core::run::{Execution, Preparation, Run, Suite, TestResults};
use ekstazi_core::trace::Trace;
use ekstazi_formats::classfile::access;
use ekstazi_witness::Witness;

use super::coverage::{self, Jacoco, Segment};
use super::units::testng::TestNgDependencies;
use super::units::{Units, empty};
use super::usage::{InputKeys, TestedCode};
use super::{
    Ending, Gate, Helpers, TestRun, diff_layout, global_inputs, instructions, method_coverage, outcomes, shards,
    witnessed, workers,
};
use crate::program::ancestry::Ancestry;
use crate::program::checksums::ProgramChecksums;
use crate::program::numbering::Numbering;
use crate::program::shared_state::SharedStates;
use crate::program::{ClassId, Program};

/// The recorder's version. Raise it with every fix of a dependency that earlier records may lack.
const RECORDER: u32 = 8;

const NO_TRACE: &str = "the agent wrote no trace; check that nothing replaces the options of the tests' JVM";

/// An execution whose test classes have been chosen.
pub struct Session<'a> {
    run: &'a Run,
    test_run: TestRun,
    code: ProgramChecksums,
    testng: TestNgDependencies,
    units: Units,
    /// The listed classes that cannot contain a test.
    helpers: Vec<String>,
    execution: Execution<'a>,
    /// The agent's instructions file, and the shared state that it watches. There is none if no test runs.
    instructions: Option<(PathBuf, SharedStates)>,
    witness: Witness,
    jacoco: Option<Jacoco>,
}

impl<'a> Session<'a> {
    /// Chooses the classes, shows the choice, and writes the agent's instructions.
    pub fn open(test_run: TestRun, run: &'a Run) -> Result<Self, Error> {
        Self::open_among(test_run, Helpers::None, run)
    }

    /// Like [`Self::open`], for a build whose list of classes may include helpers.
    pub fn open_among(mut test_run: TestRun, helpers: Helpers, run: &'a Run) -> Result<Self, Error> {
        let in_process = if test_run.in_process { ", in process" } else { "" };
        let scope = Scope::new("jvm", &test_run.module, &format!("{}{in_process}", test_run.execution));
        let mut preparation = Preparation::new(run, scope, &global_inputs::test_environment(&test_run));
        let (inputs, smart) = (&mut preparation.inputs, run.options.smart_checksums);
        let code = ProgramChecksums::new(Program::load(
            &test_run.classpath,
            &test_run.java_home,
            smart,
            inputs.files(),
            inputs.cache_folder(),
        )?);
        let numbering = Numbering::new(&code.program);
        let helpers = test_run.classes.extract_if(.., |name| helpers.includes(&numbering, name)).collect();
        let testng = TestNgDependencies::new(&numbering, &test_run);
        global_inputs::describe(&test_run, &code.program, inputs);
        inputs.add_global("what TestNG runs around all classes", Some(testng.checksum(&numbering)));

        let units = Units::new(&numbering, &test_run.classes, run.options.granularity);
        let suite = Suite {
            noun: if run.options.granularity == Granularity::Class { "test classes" } else { "tests" }.to_owned(),
            units: test_run.classes.iter().flat_map(|class| units.of(class)).map(String::from).collect(),
            recorder: RECORDER,
            workers: workers::of(&test_run, &code.program),
        };
        let layout =
            |inputs: &Inputs, _| diff_layout::of(&test_run, &code.program, inputs.files()).map_err(|it| it.to_string());
        let mut choice = preparation.choose(suite, &code, layout)?;
        // A downloaded jar of the project's own group is tracked by method, but was not built from this project.
        let is_downloaded = |path: &PathBuf| test_run.repository.as_ref().is_some_and(|it| path.starts_with(it));
        choice.built_from(diff_layout::code_of(&test_run).into_iter().filter(|path| !is_downloaded(path)).collect());
        choice.add(|unit| {
            test_run
                .unskippable
                .contains(units.class_of(unit))
                .then(|| Reason::Forced { why: "it comes from a library, so the build tool cannot skip it".to_owned() })
        });
        if test_run.runs_only_match {
            let is_helper = |class: &str| Helpers::Unmarked.includes(&numbering, class);
            test_run.triggers.extend(shards::only_match(choice.report(), is_helper));
        }
        for trigger in &test_run.triggers {
            choice.apply(trigger);
        }
        let jacoco = Jacoco::prepare(&test_run, &code.program, &mut choice);
        // A build accepts an execution without tests only if a real test was skipped. If only classes without tests
        // would be skipped, they run, so that the build gives its usual result. `shards.rs` does the same for shards.
        let is_empty = |unit: &UnitReport| unit.expected_ms == Some(outcomes::NO_CASES);
        if choice.units().iter().all(|unit| unit.selected || is_empty(unit) && !unit.is_elsewhere()) {
            choice.add(|_| {
                Some(Reason::Forced {
                    why: "it contains no test, and skipping only such classes would hide that the build has no tests"
                        .to_owned(),
                })
            });
        }
        let skips_nothing = matches!(run.options.mode, Mode::All | Mode::Verify);
        let running = choice.report().own_units().filter(|unit| unit.selected || skips_nothing);
        let running = running.map(|unit| units.class_of(&unit.name)).collect();
        let needed = testng.needed(&running, &test_run.classes);
        choice.add(|unit| needed.get(units.class_of(unit)).map(|by| Reason::Needed { by: by.clone() }));
        let jacoco = jacoco.filter(|jacoco| run.options.mode == Mode::DryRun || jacoco.reserve_file(&mut choice));
        choice.mark_empty(|unit| empty::before_run(unit, &numbering, &code));
        let execution = choice.announce();

        let mut instructions = None;
        // A JVM can load the witness only once, and the build tool's own may serve several executions.
        let witness = if test_run.in_process {
            Witness::none("the tests run in the build tool's own JVM")
        } else {
            Witness::new(false)
        };
        if run.options.mode != Mode::DryRun && !selected(&execution).is_empty() {
            let mut shared_states = SharedStates::new(&numbering);
            // Constructors of test classes and suite hooks get exit probes too. That separates their work from whatever
            // else runs between tests or inside one.
            let listed = test_run.classes.iter().filter_map(|name| numbering.find_binary(name));
            let is_concrete =
                |class: &ClassId| numbering.facts(*class).is_some_and(|facts| facts.access & access::ABSTRACT == 0);
            let constructors = listed.filter(is_concrete).flat_map(|class| numbering.constructors(class));
            shared_states.exit_probed.extend(constructors.chain(testng.suite_hooks.iter().copied()));
            instructions = Some((
                instructions::write(
                    &execution,
                    &units,
                    &test_run,
                    &numbering,
                    &shared_states,
                    (&witness, jacoco.is_some()),
                )?,
                shared_states,
            ));
        }
        Ok(Self { run, test_run, code, testng, units, helpers, execution, instructions, witness, jacoco })
    }

    /// The decisions, and the scope that they are for.
    pub fn report(&self) -> &ScopeReport {
        self.execution.report()
    }

    /// The classes that must not run.
    pub fn skipped(&self) -> BTreeSet<String> {
        let mut skipped: BTreeSet<String> = match self.run.options.mode {
            Mode::DryRun => self.test_run.classes.iter().cloned().collect(),
            _ => self.unaffected().map(String::from).collect(),
        };
        // If no test runs, helpers are hidden too, or the runner would start a JVM only to look at them.
        if self.instructions.is_none() && !skipped.is_empty() {
            skipped.extend(self.helpers.iter().cloned());
        }
        skipped
    }

    /// The classes that selection skips, or would skip in a dry run.
    pub fn unaffected(&self) -> impl Iterator<Item = &str> {
        let running: BTreeSet<&str> = selected(&self.execution).into_iter().map(|it| self.units.class_of(it)).collect();
        self.test_run.classes.iter().map(String::as_str).filter(move |class| !running.contains(class))
    }

    /// Whether the agent skips methods of a class that runs.
    pub fn skips_methods(&self) -> bool {
        let unaffected: BTreeSet<&str> = self.unaffected().collect();
        let mut skipped = self.execution.units().iter().filter(|unit| !unit.selected);
        self.instructions.is_some() && skipped.any(|unit| !unaffected.contains(self.units.class_of(&unit.name)))
    }

    /// Whether to leave out a gate that would see less coverage than after a full run. Only `coverage-gate = "ignore"`
    /// allows that.
    pub fn lowers_coverage(&self, gate: &Gate) -> bool {
        let (units, limits) = (self.execution.units(), self.execution.admission());
        let may_be_partial = units.iter().any(|unit| !unit.selected) || limits.deadline.is_some();
        self.run.coverage_gate() == CoverageGate::Ignore
            && may_be_partial
            && !(gate.is_jacoco && self.execution.has_whole_coverage())
    }

    /// The cases of the tests that are known not to run before any has started.
    pub fn skipped_cases(&self) -> Vec<CaseReport> {
        self.execution.skipped_cases(&TestResults::default())
    }

    /// The classes that run, in the order in which they should start. It is empty if the runner keeps its own order.
    pub fn order(&self) -> Vec<&str> {
        let mut seen = BTreeSet::new();
        let units = self.execution.order().unwrap_or_default().into_iter();
        units.map(|unit| self.units.class_of(unit)).filter(|class| seen.insert(*class)).collect()
    }

    /// The agent's instructions file, unless no test runs.
    pub fn instructions_file(&self) -> Option<&Path> {
        self.instructions.as_ref().map(|(file, _)| file.as_path())
    }

    /// Whether the traces show that some test class has executed.
    pub fn has_executed(&self) -> bool {
        let traces = Trace::read_all(self.execution.folder()).unwrap_or_default();
        traces.iter().any(|trace| trace.units.values().any(|unit| unit.executed))
    }

    /// Notes that the build tool ran every class after all, for this reason.
    pub fn skip_nothing(&mut self, why: &str) {
        self.run.warn(format!("{why}; every test class ran"));
        self.execution.ran_in_full(why);
    }

    /// Records the passes that the traces show and the build tool's results do not contradict.
    ///
    /// Returns the cases of the tests that did not run.
    pub fn finish(mut self, ending: &Ending) -> Result<Vec<CaseReport>, Error> {
        let mut results = TestResults::default();
        let (test_run, program, selected) = (&self.test_run, &self.code.program, selected(&self.execution));
        let numbering = Numbering::new(program);
        if let Some(jacoco) = self.jacoco.as_ref().filter(|_| self.run.options.mode != Mode::DryRun)
            && let Err(error) = jacoco.fill_in(&self.execution, program, self.instructions.is_some())
        {
            self.run.warn(format!("{error}; the coverage lacks the skipped tests"));
        }
        if let Some((_, shared_states)) = &self.instructions {
            let mut is_test_type = vec![false; numbering.classes()];
            let listed = test_run.classes.iter().filter_map(|name| numbering.find_binary(name));
            for class in listed.flat_map(|class| numbering.family(class)) {
                is_test_type[class] = true;
            }
            let input_keys = InputKeys::new(test_run, program, self.execution.inputs());
            let tested = TestedCode {
                numbering: &numbering,
                ancestry: Ancestry::new(program),
                shared_states,
                testng: &self.testng,
                units: &self.units,
                input_keys,
                is_test_type,
                track: self.run.options.track,
            };
            let observation =
                witnessed::observe(&self.witness.finish(), test_run, self.run, self.execution.inputs(), &mut results);
            let mut segments = Vec::new();
            let traces = Trace::read_all_with(self.execution.folder(), |bytes| {
                segments.extend(self.jacoco.as_ref().map(|_| Segment::all_in(bytes, program)));
                witnessed::parse(bytes, &observation, &test_run.java_home)
            })?;
            if self.jacoco.is_some()
                && let Some(why) = coverage::in_children(&observation)
                    .or_else(|| coverage::off_the_classpath(&traces, test_run, &self.run.project.root))
            {
                results.lose_hits(why);
            }
            let hits = self.jacoco.as_ref().map(|jacoco| (&jacoco.probes, &segments[..]));
            outcomes::collect(&mut results, &tested, (traces, hits), ending, &selected, self.execution.unrecordable());
        } else if selected.is_empty()
            && let Some(coverage) = method_coverage::of(&numbering, test_run, &[])
        {
            results.add_coverage(coverage);
        }
        if test_run.retries_afterwards {
            results.tolerate_failures();
        }
        let is_empty = empty::after_run(&selected, &results, ending);
        self.execution.mark_empty(is_empty);
        let skipped = self.execution.skipped_cases(&results);
        self.execution.finish(results, NO_TRACE, &self.code);
        Ok(skipped)
    }
}

fn selected<'e>(execution: &'e Execution) -> Vec<&'e str> {
    execution.units().iter().filter(|unit| unit.selected).map(|unit| unit.name.as_str()).collect()
}
