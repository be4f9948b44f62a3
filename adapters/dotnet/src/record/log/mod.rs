//! Parses the log that the recorder writes for one process. `docs/design/dotnet.md` has the format.

pub mod files;
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod hosts;
mod operation;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use ekstazi_base::lines;
use ekstazi_core::model::{CaseReport, CaseStatus};

use super::coverlet::PointId;
use crate::program::MethodId;
use crate::program::state::BuilderId;

pub use hosts::{Configuration, Handler, Requests};
pub use operation::{Operation, RuntimeInput};

pub type ContextId = usize;

/// Work on a thread that has no context.
pub const AMBIENT: ContextId = 0;
/// Work for every test of the process, such as a global fixture.
pub const GLOBAL: ContextId = 1;

/// The limits for the ids in a log.
#[derive(Clone, Copy)]
pub struct Counts {
    pub methods: usize,
    /// Coverlet's points, whose numbers in a log follow those of the methods.
    pub points: usize,
    pub builders: usize,
}

#[derive(Default)]
pub struct Log {
    pub process: u32,
    /// The folder of the runtime's base library.
    pub runtime: String,
    pub contexts: Vec<Context>,
    /// The methods that ran during the calls of each state builder.
    pub built: BTreeMap<BuilderId, Vec<MethodId>>,
    /// The methods that may have run during them: those whose probes were off, and all that ran around a busy builder.
    pub maybe_built: BTreeMap<BuilderId, Vec<MethodId>>,
    /// Coverlet's points that were or may have been reached during them.
    pub built_points: BTreeMap<BuilderId, Vec<PointId>>,
    /// The builder calls during which an input may have been used.
    pub builder_calls: Vec<BuilderCall>,
    pub uses: Vec<Use>,
    pub configuration: Configuration,
    /// The results of each unit. A split class has an entry too, for results that apply to all its methods.
    pub results: BTreeMap<String, Results>,
    /// The frameworks that started to run tests, with whether they finished.
    pub frameworks: BTreeMap<String, bool>,
    /// Whether something failed that belongs to no unit, such as a clean-up of the assembly.
    pub failed_outside_units: bool,
    /// Whether a clean-up ran whose failure no test's result would show.
    pub has_unreported_work: bool,
    /// Whether the hooks skipped a test that the build would have executed without ekstazi.
    pub has_skipped: bool,
    /// The skipped unit that ran after all, because the filter matched no other.
    pub named: Option<String>,
    /// Why no pass in this log can be recorded.
    pub unrecordable: Option<String>,
    open: BTreeSet<ContextId>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ContextKind {
    /// [`AMBIENT`] or [`GLOBAL`].
    #[default]
    Shared,
    Unit,
    /// The run of a class whose methods are units.
    Class,
    /// An xUnit collection.
    Group,
    /// The discovery or the set-up of the type that it names.
    Type,
}

#[derive(Default)]
/// The test, class, collection or type for which code ran. The C# hooks carry it in .NET's execution context.
pub struct Context {
    pub kind: ContextKind,
    pub name: String,
    pub parent: ContextId,
    /// The lines of the log at which it opened and closed.
    pub lines: (usize, usize),
    pub ms: u64,
    pub code: Vec<MethodId>,
    /// The methods that ran with no context while this context was open.
    pub ambient_code: Vec<MethodId>,
    /// Coverlet's points that it reached, and those that were reached with no context while it was open.
    pub points: Vec<PointId>,
    pub ambient_points: Vec<PointId>,
    /// The hot methods whose probes were off for a while, and which therefore may have run.
    pub possible_code: Vec<MethodId>,
    /// Whether a background thread or task still had this context when the run ended.
    pub is_held: bool,
    pub requests: Requests,
}

impl Context {
    /// Whether the two were open at the same time.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.lines.0 < other.lines.1 && other.lines.0 < self.lines.1
    }

    pub fn is_of_tests(&self) -> bool {
        matches!(self.kind, ContextKind::Unit | ContextKind::Class)
    }
}

/// One call of a state builder.
pub struct BuilderCall {
    pub builder: BuilderId,
    pub context: ContextId,
    pub time: RangeInclusive<u64>,
}

/// One use of an input.
pub struct Use {
    pub context: ContextId,
    pub clock: u64,
    /// If the use has no context, the contexts of the classes and groups that were open at the time.
    pub concurrent: Vec<ContextId>,
    /// Whether the framework had begun to discover or run tests. An earlier use is a part of the runner's start-up.
    pub is_after_start: bool,
    pub operation: Operation,
}

#[derive(Default)]
pub struct Results {
    /// How many parts of the unit the framework announced, and how many it finished.
    pub expected: usize,
    pub done: usize,
    pub has_passed: bool,
    pub has_failed: bool,
    /// Whether a test was skipped, inconclusive or warned of, which a runner can be set to take as a failure.
    pub is_undecided: bool,
    /// Whether a test was skipped in a way that no runner takes as a failure.
    pub has_ignored: bool,
    /// Whether the framework stopped before the unit had finished.
    pub was_cut: bool,
    /// Whether the budget or `--fail-fast` kept the unit from starting.
    pub was_deferred: bool,
    pub was_repeated: bool,
    pub was_retried: bool,
    /// Its cases, without their class.
    pub cases: Vec<CaseReport>,
}

impl Log {
    /// A truncated or malformed log comes back as unrecordable.
    pub fn parse(text: &str, counts: Counts) -> Self {
        let mut log = Self { contexts: vec![Context::default(), Context::default()], ..Self::default() };
        let mut lines = text.lines().enumerate();
        if lines.next().is_none_or(|(_, first)| !first.ends_with("\tekstazi-log\t1")) {
            log.mark_unrecordable("its log could not be written");
        }
        for (number, line) in lines {
            let fields = lines::split(line);
            if log.line(number, &fields.iter().map(AsRef::as_ref).collect::<Vec<_>>(), counts).is_none() {
                log.mark_unrecordable(&format!("line {} of its log is malformed", number + 1));
            }
        }
        if !log.open.is_empty() || log.frameworks.values().any(|has_finished| !has_finished) {
            log.mark_unrecordable("its test host did not finish");
        }
        log
    }

    fn line(&mut self, line: usize, fields: &[&str], counts: Counts) -> Option<()> {
        let Counts { methods, points, builders } = counts;
        let below = |text: &str, limit: usize| text.parse::<usize>().ok().filter(|number| *number < limit);
        let add = |texts: &[&str], code: &mut Vec<MethodId>, reached: &mut Vec<PointId>| {
            texts.iter().try_for_each(|text| {
                below(text, methods + points)
                    .map(|it| if it < methods { code.push(it) } else { reached.push(it - methods) })
            })
        };
        let known = self.contexts.len();
        let [context, clock, ref fields @ ..] = *fields else { return None };
        let context = below(context, known)?;
        match *fields {
            ["runtime", folder] => self.runtime = folder.to_owned(),
            ["process", id] => self.process = id.parse().ok()?,
            ["doubt", why] => self.mark_unrecordable(why),
            ["open", id, ms, kind, parent, name] if id.parse() == Ok(known) => {
                let kind = match kind {
                    "unit" => ContextKind::Unit,
                    "class" => ContextKind::Class,
                    "group" => ContextKind::Group,
                    _ => ContextKind::Type,
                };
                let (name, parent, lines) = (name.to_owned(), below(parent, known)?, (line, usize::MAX));
                self.contexts.push(Context { kind, name, parent, lines, ms: ms.parse().ok()?, ..Context::default() });
                self.open.insert(known);
            }
            ["close", id, ms] => {
                let context = &mut self.contexts[self.open.take(&id.parse().ok()?)?];
                (context.lines.1, context.ms) = (line, ms.parse::<u64>().ok()?.saturating_sub(context.ms));
            }
            ["code", id, ref list @ ..] => {
                let context = &mut self.contexts[below(id, known)?];
                add(list, &mut context.code, &mut context.points)?
            }
            ["loose", id, ref list @ ..] => {
                // During and after the discovery of one type, xUnit serialises and rebuilds the data rows of other
                // types. So what ran outside any test at that time counts for all tests, and not for that type alone.
                let id = Some(below(id, known)?).filter(|&id| self.contexts[id].kind != ContextKind::Type);
                let context = &mut self.contexts[id.unwrap_or(GLOBAL)];
                add(list, &mut context.ambient_code, &mut context.ambient_points)?
            }
            ["maybe", id, ref list @ ..] => {
                add(list, &mut self.contexts[below(id, known)?].possible_code, &mut Vec::new())?
            }
            ["held", id] => self.contexts[below(id, known)?].is_held = true,
            ["freed", id] => self.contexts[below(id, known)?].is_held = false,
            [verb @ ("built" | "maybe-built"), builder, ref list @ ..] => {
                let (builder, code) =
                    (below(builder, builders)?, if verb == "built" { &mut self.built } else { &mut self.maybe_built });
                add(list, code.entry(builder).or_default(), self.built_points.entry(builder).or_default())?
            }
            ["window", builder, context, start, end] => {
                let time = start.parse().ok()?..=end.parse().ok()?;
                self.builder_calls.push(BuilderCall {
                    builder: below(builder, builders)?,
                    context: below(context, known)?,
                    time,
                });
            }
            ["request", id, application] => {
                let (id, application) = (below(id, known)?, application.parse().ok()?);
                let senders = if id == AMBIENT { Vec::from_iter(self.open.iter().copied()) } else { vec![id] };
                let is_sure = senders.iter().filter(|&&it| self.contexts[it].kind == ContextKind::Unit).count() <= 1;
                for sender in senders {
                    self.contexts[sender].requests.is_sender |= is_sure;
                    self.contexts[sender].requests.applications.insert(application);
                    self.contexts[sender].requests.sent += 1;
                }
            }
            ["served", id, ref handler @ ..] => self.contexts[below(id, known)?].requests.add_served(handler)?,
            ["lookup" | "parsed" | "sized", ..] => self.configuration.line(fields)?,
            ["started", framework] => {
                if self.frameworks.insert(framework.to_owned(), false).is_some() {
                    self.mark_unrecordable("its framework ran tests twice in one process");
                }
            }
            ["finished", framework] => *self.frameworks.get_mut(framework)? = true,
            ["expect", unit, count] => {
                let expected = &mut self.unit(unit).expected;
                *expected = expected.checked_add(count.parse().ok()?)?;
            }
            ["case", unit, name, ms, result, message, details] => {
                let status = match result {
                    "passed" => CaseStatus::Passed,
                    "skipped" => CaseStatus::Skipped { why: String::new() },
                    _ => CaseStatus::Failed { message: message.to_owned(), details: details.to_owned() },
                };
                self.unit(unit).cases.push(CaseReport { ms: ms.parse().ok()?, ..CaseReport::new("", name, status) });
            }
            ["done", unit] => self.unit(unit).done += 1,
            ["pass", unit] => self.unit(unit).has_passed = true,
            ["fail", unit] => self.unit(unit).has_failed = true,
            ["undecided", unit] => self.unit(unit).is_undecided = true,
            ["ignored", unit] => self.unit(unit).has_ignored = true,
            ["cut", unit] => self.unit(unit).was_cut = true,
            ["left", unit] => self.unit(unit).was_deferred = true,
            ["repeated", unit] => self.unit(unit).was_repeated = true,
            ["retried"] if self.contexts[context].kind == ContextKind::Unit => {
                self.unit(&self.contexts[context].name.clone()).was_retried = true
            }
            ["retried", unit] => self.unit(unit).was_retried = true,
            ["spared"] => self.has_skipped = true,
            ["named", unit] => self.named = Some(unit.to_owned()),
            ["retried"] => self.mark_unrecordable("a test was retried"),
            ["unreported"] => self.has_unreported_work = true,
            ["fail"] => self.failed_outside_units = true,
            _ => {
                let operation = Operation::parse(fields)?;
                // A mark stands for the work of any thread.
                let is_own =
                    !matches!(operation, Operation::Witness(_)) && (context == GLOBAL || self.open.contains(&context));
                let context = if is_own { context } else { AMBIENT };
                let open = self
                    .open
                    .iter()
                    .copied()
                    .filter(|&id| context == AMBIENT && self.contexts[id].kind != ContextKind::Type);
                let (clock, concurrent) = (clock.parse().ok()?, open.collect());
                self.uses.push(Use { context, clock, concurrent, is_after_start: known > 2, operation });
            }
        }
        Some(())
    }

    fn unit(&mut self, name: &str) -> &mut Results {
        self.results.entry(name.to_owned()).or_default()
    }

    fn mark_unrecordable(&mut self, why: &str) {
        self.unrecordable.get_or_insert_with(|| why.to_owned());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WHOLE: &str = "0 0 ekstazi-log 1|1 2 started nunit|1 2 expect A 1|1 3 open 2 10 unit 0 A|2 3 code 2 0 4|\
                         2 3 done A|2 4 close 2 17|2 4 spawn 7 sh|1 5 finished nunit";

    fn parse(text: &str) -> Log {
        Log::parse(&text.replace(' ', "\t").replace('|', "\n"), Counts { methods: 5, points: 0, builders: 1 })
    }

    #[test]
    fn a_whole_log_gives_each_context_its_work() {
        let log = parse(WHOLE);
        assert_eq!((log.unrecordable, &log.contexts[2].code, log.contexts[2].ms), (None, &vec![0, 4], 7));
        assert_eq!(log.uses[0].context, AMBIENT, "a closed context's work is no longer its own");
    }

    #[test]
    fn a_context_is_held_until_the_log_says_that_it_was_freed() {
        assert!(parse(&format!("{WHOLE}|0 5 held 2")).contexts[2].is_held);
        assert!(!parse(&format!("{WHOLE}|0 5 held 2|0 5 freed 2")).contexts[2].is_held);
    }

    #[test]
    fn a_truncated_or_malformed_log_is_unrecordable() {
        for (at, _) in WHOLE.match_indices('|').skip(1) {
            assert!(parse(&WHOLE[..at]).unrecordable.is_some(), "{}", &WHOLE[..at]);
        }
        assert!(parse(&WHOLE.replace("0 4", "0 5")).unrecordable.is_some());
        assert!(parse(&format!("{WHOLE}|0 5 file chew file /a")).unrecordable.is_some());
        assert!(parse("").unrecordable.is_some());
    }
}
