//! One execution of JVM tests, for any build tool: what to skip before it, and what to remember after it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ekstazi_base::Error;
use ekstazi_core::inputs::Inputs;
use ekstazi_core::model::{Granularity, Mode, Reason, Scope, Trigger};
use ekstazi_core::run::{Execution, Preparation, Run, Suite, TestResults};
use ekstazi_core::trace::Trace;
use ekstazi_formats::classfile::access;

use crate::ancestry::Ancestry;
use crate::numbering::Numbering;
use crate::program::{ClassId, Program};
use crate::state::Holders;
use crate::testng::Ties;
use crate::today::Code;
use crate::units::Units;
use crate::usage::{InputKeys, Subject};
use crate::{Ending, Helpers, TestRun, layout, plan, setting, shards, survey, verdict, workers};

/// Goes up with every fix after which earlier records may lack a dependency.
const RECORDER: u32 = 4;

const NO_TRACE: &str = "the agent left no trace, so something may have replaced the JVM's options";

/// An execution whose test classes have been chosen.
pub struct Session<'a> {
    run: &'a Run,
    test_run: TestRun,
    code: Code,
    ties: Ties,
    units: Units,
    /// The listed classes that cannot hold a test.
    helpers: Vec<String>,
    execution: Execution<'a>,
    /// Made only where some test is to run.
    plan: Option<(PathBuf, Holders)>,
}

impl<'a> Session<'a> {
    /// Chooses the classes, shows the choice, and prepares the agent's plan.
    pub fn open(test_run: TestRun, run: &'a Run) -> Result<Self, Error> {
        Self::open_among(test_run, Helpers::None, run)
    }

    /// The same, where the build's list of classes may hold more than tests.
    pub fn open_among(mut test_run: TestRun, helpers: Helpers, run: &'a Run) -> Result<Self, Error> {
        let in_process = if test_run.in_process { ", in process" } else { "" };
        let scope = Scope::new("jvm", &test_run.module, &format!("{}{in_process}", test_run.execution));
        let mut preparation = Preparation::new(run, scope, &setting::surroundings(&test_run));
        let (inputs, smart) = (&mut preparation.inputs, run.options.smart_checksums);
        let code = Code::new(Program::load(
            &test_run.classpath,
            &test_run.java_home,
            smart,
            inputs.files(),
            inputs.cache_folder(),
        )?);
        let numbering = Numbering::new(&code.program);
        let helpers = test_run.classes.extract_if(.., |name| helpers.holds(&numbering, name)).collect();
        let ties = Ties::new(&numbering, &test_run);
        setting::describe(&test_run, &code.program, inputs);
        inputs.add_global("what TestNG runs around all classes", Some(ties.checksum(&numbering)));

        let units = Units::new(&numbering, &test_run.classes, run.options.granularity);
        let suite = Suite {
            noun: if run.options.granularity == Granularity::Class { "test classes" } else { "tests" }.to_owned(),
            units: test_run.classes.iter().flat_map(|class| units.of(class)).map(String::from).collect(),
            recorder: RECORDER,
            workers: workers::of(&test_run, &code.program),
        };
        let layout =
            |inputs: &Inputs, _| layout::of(&test_run, &code.program, inputs.files()).map_err(|it| it.to_string());
        let mut choice = preparation.choose(suite, &code, layout)?;
        // A library of the project's own group is tracked like its code, but is none.
        let is_downloaded = |path: &PathBuf| test_run.repository.as_ref().is_some_and(|it| path.starts_with(it));
        choice.built_from(layout::code_of(&test_run).into_iter().filter(|path| !is_downloaded(path)).collect());
        choice.add(|unit| {
            test_run
                .unskippable
                .contains(units.class_of(unit))
                .then(|| Reason::Forced { why: "it comes from a library".to_owned() })
        });
        if test_run.runs_in_full.is_none() && test_run.runs_only_match {
            test_run.runs_in_full = shards::named_test(choice.report(), |it| Helpers::Unmarked.holds(&numbering, it));
        }
        if let Some(why) = &test_run.runs_in_full {
            choice.apply(&Trigger::NeedsAllTests { why: why.clone() });
        }
        // A skipped test is what lets an execution pass without running one. For shards, `shards.rs` sees to that.
        let is_empty = |unit: &ekstazi_core::model::UnitReport| unit.expected_ms == Some(verdict::NO_CASES);
        if choice.units().iter().all(|unit| unit.selected || is_empty(unit) && !unit.is_elsewhere()) {
            choice.add(|_| Some(Reason::Forced { why: "it holds no test, and nothing else is skipped".to_owned() }));
        }
        let skips_nothing = matches!(run.options.mode, Mode::All | Mode::Verify);
        let running = choice.report().own_units().filter(|unit| unit.selected || skips_nothing);
        let running = running.map(|unit| units.class_of(&unit.name)).collect();
        let needed = ties.needed(&running, &test_run.classes);
        choice.add(|unit| needed.get(units.class_of(unit)).map(|by| Reason::Needed { by: by.clone() }));
        let execution = choice.announce();

        let mut plan = None;
        if run.options.mode != Mode::DryRun && !selected(&execution).is_empty() {
            let mut holders = Holders::new(&numbering);
            // What these run must be known apart from whatever else runs between tests, or in one.
            let listed = test_run.classes.iter().filter_map(|name| numbering.find_binary(name));
            let is_concrete =
                |class: &ClassId| numbering.facts(*class).is_some_and(|facts| facts.access & access::ABSTRACT == 0);
            let constructors = listed.filter(is_concrete).flat_map(|class| numbering.constructors(class));
            holders.windows.extend(constructors.chain(ties.shared_methods.iter().copied()));
            plan = Some((plan::write(&execution, &units, &test_run, &numbering, &holders)?, holders));
        }
        Ok(Self { run, test_run, code, ties, units, helpers, execution, plan })
    }

    /// The decisions, and the scope that they are for.
    pub fn report(&self) -> &ekstazi_core::model::ScopeReport {
        self.execution.report()
    }

    /// The classes that must not run.
    pub fn skipped(&self) -> BTreeSet<String> {
        let mut skipped: BTreeSet<String> = match self.run.options.mode {
            Mode::DryRun => self.test_run.classes.iter().cloned().collect(),
            _ => self.unaffected().map(String::from).collect(),
        };
        // A runner would start a JVM to look at them.
        if self.plan.is_none() && !skipped.is_empty() {
            skipped.extend(self.helpers.iter().cloned());
        }
        skipped
    }

    /// The classes that selection spares, also in a run that only plans.
    pub fn unaffected(&self) -> impl Iterator<Item = &str> {
        let running: BTreeSet<&str> = selected(&self.execution).into_iter().map(|it| self.units.class_of(it)).collect();
        self.test_run.classes.iter().map(String::as_str).filter(move |class| !running.contains(class))
    }

    /// Whether the agent skips methods of a class that runs.
    pub fn skips_methods(&self) -> bool {
        let unaffected: BTreeSet<&str> = self.unaffected().collect();
        let mut skipped = self.execution.units().iter().filter(|unit| !unit.selected);
        self.plan.is_some() && skipped.any(|unit| !unaffected.contains(self.units.class_of(&unit.name)))
    }

    /// Whether some test does not run, or may not for want of time.
    pub fn may_be_partial(&self) -> bool {
        self.execution.units().iter().any(|unit| !unit.selected) || self.execution.admission().deadline.is_some()
    }

    /// The classes that run, in the order in which they should start. It is empty where the runner keeps its own.
    pub fn order(&self) -> Vec<&str> {
        let mut seen = BTreeSet::new();
        let units = self.execution.order().unwrap_or_default().into_iter();
        units.map(|unit| self.units.class_of(unit)).filter(|class| seen.insert(*class)).collect()
    }

    /// The agent's argument, unless nothing is to run.
    pub fn plan_file(&self) -> Option<&Path> {
        self.plan.as_ref().map(|(file, _)| file.as_path())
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

    /// Records what the traces prove and the ending does not contradict.
    pub fn finish(self, ending: &Ending) -> Result<(), Error> {
        let mut findings = TestResults::default();
        let (test_run, program, selected) = (&self.test_run, &self.code.program, selected(&self.execution));
        let numbering = Numbering::new(program);
        if let Some((_, holders)) = &self.plan {
            let mut is_test_type = vec![false; numbering.classes()];
            let listed = test_run.classes.iter().filter_map(|name| numbering.find_binary(name));
            listed.flat_map(|class| numbering.family(class)).for_each(|class| is_test_type[class] = true);
            let input_keys = InputKeys::new(test_run, program, self.execution.inputs());
            let subject = Subject {
                numbering: &numbering,
                ancestry: Ancestry::new(program),
                holders,
                ties: &self.ties,
                units: &self.units,
                input_keys,
                is_test_type,
                track: self.run.options.track,
            };
            let traces = Trace::read_all(self.execution.folder())?;
            findings = verdict::judge(&subject, test_run, traces, ending, &selected);
        } else if selected.is_empty()
            && let Some(survey) = survey::of(&numbering, test_run, &[])
        {
            findings.add_coverage(survey);
        }
        if test_run.retries_afterwards {
            findings.tolerate_failures();
        }
        self.execution.finish(findings, NO_TRACE, &self.code);
        Ok(())
    }
}

fn selected<'e>(execution: &'e Execution) -> Vec<&'e str> {
    execution.units().iter().filter(|unit| unit.selected).map(|unit| unit.name.as_str()).collect()
}
