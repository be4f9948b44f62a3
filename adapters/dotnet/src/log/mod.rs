//! Reads the log that the hooks leave of one process. `docs/reference/hook-protocol.md` has the format.

pub mod files;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use ekstazi_base::lines;

use crate::program::MethodId;
use crate::state::SiteId;

pub type ScopeId = usize;

/// Work that carries no context.
pub const AMBIENT: ScopeId = 0;
/// Work for every class of the process.
pub const AROUND: ScopeId = 1;

#[derive(Default)]
pub struct Log {
    /// The folder of the runtime's base library.
    pub runtime: String,
    pub scopes: Vec<Scope>,
    /// What ran in each site's windows.
    pub built: BTreeMap<SiteId, Vec<MethodId>>,
    /// The windows in which an input may have been used.
    pub windows: Vec<Window>,
    pub uses: Vec<Use>,
    /// Of each unit, and of each class whose methods are units for what concerns them all.
    pub results: BTreeMap<String, Results>,
    /// The frameworks that started to run tests, with whether they finished.
    pub frameworks: BTreeMap<String, bool>,
    pub failed_around: bool,
    /// Whether a clean-up ran whose failure no test's result would show.
    pub has_unreported_work: bool,
    /// Whether the hooks took out a test that the plain command would have executed.
    pub has_spared: bool,
    /// The skipped unit that ran after all, because the filter matched no other.
    pub named: Option<String>,
    pub doubt: Option<String>,
    open: BTreeSet<ScopeId>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ScopeKind {
    #[default]
    Shared,
    Unit,
    /// The run of a class whose methods are units.
    Class,
    Group,
    /// The discovery or the set-up of the type that it names.
    Type,
}

#[derive(Default)]
pub struct Scope {
    pub kind: ScopeKind,
    pub name: String,
    pub parent: ScopeId,
    /// The lines of the log at which it opened and closed.
    pub lines: (usize, usize),
    pub ms: u64,
    pub code: Vec<MethodId>,
    /// What ran meanwhile with no context.
    pub loose_code: Vec<MethodId>,
    /// What had no probe for a while, and so may have run.
    pub possible_code: Vec<MethodId>,
    /// Whether a worker kept its context beyond its end.
    pub is_held: bool,
}

impl Scope {
    pub fn is_of_tests(&self) -> bool {
        matches!(self.kind, ScopeKind::Unit | ScopeKind::Class)
    }
}

pub struct Window {
    pub site: SiteId,
    pub scope: ScopeId,
    pub time: RangeInclusive<u64>,
}

/// A line about an input.
pub struct Use {
    pub scope: ScopeId,
    pub clock: u64,
    /// For one without a context, the classes and groups that were open.
    pub beside: Vec<ScopeId>,
    pub is_after_start: bool,
    pub fields: Vec<String>,
}

#[derive(Default)]
pub struct Results {
    pub expected: usize,
    pub done: usize,
    pub has_passed: bool,
    pub has_failed: bool,
    /// Whether a test was skipped, inconclusive or warned of, which a runner can be set to take as a failure.
    pub is_undecided: bool,
    /// Whether a test was skipped in a way that no runner takes as a failure.
    pub has_ignored: bool,
    pub was_cut: bool,
    /// Whether the gate kept it from starting.
    pub was_deferred: bool,
    pub was_repeated: bool,
    pub was_retried: bool,
}

impl Log {
    /// One that is cut off or malformed comes back with a doubt. `counts` are those of the methods and the sites.
    pub fn parse(text: &str, counts: (usize, usize)) -> Self {
        let mut log = Self { scopes: vec![Scope::default(), Scope::default()], ..Self::default() };
        let mut lines = text.lines().enumerate();
        if lines.next().is_none_or(|(_, first)| !first.ends_with("\tekstazi-log\t1")) {
            log.doubt("its log could not be written");
        }
        for (number, line) in lines {
            let fields = lines::split(line);
            if log.line(number, &fields.iter().map(AsRef::as_ref).collect::<Vec<_>>(), counts).is_none() {
                log.doubt(&format!("line {} of its log is malformed", number + 1));
            }
        }
        if !log.open.is_empty() || log.frameworks.values().any(|has_finished| !has_finished) {
            log.doubt("its test host did not finish");
        }
        log
    }

    fn line(&mut self, line: usize, fields: &[&str], (methods, sites): (usize, usize)) -> Option<()> {
        let below = |text: &str, limit: usize| text.parse::<usize>().ok().filter(|number| *number < limit);
        let method_list = |texts: &[&str]| texts.iter().map(|text| below(text, methods)).collect::<Option<Vec<_>>>();
        let known = self.scopes.len();
        let [scope, clock, ref fields @ ..] = *fields else { return None };
        let scope = below(scope, known)?;
        match *fields {
            ["runtime", folder] => self.runtime = folder.to_owned(),
            ["doubt", why] => self.doubt(why),
            ["open", id, ms, kind, parent, name] if id.parse() == Ok(known) => {
                let kind = match kind {
                    "unit" => ScopeKind::Unit,
                    "class" => ScopeKind::Class,
                    "group" => ScopeKind::Group,
                    _ => ScopeKind::Type,
                };
                let (name, parent, lines) = (name.to_owned(), below(parent, known)?, (line, usize::MAX));
                self.scopes.push(Scope { kind, name, parent, lines, ms: ms.parse().ok()?, ..Scope::default() });
                self.open.insert(known);
            }
            ["close", id, ms] => {
                let scope = &mut self.scopes[self.open.take(&id.parse().ok()?)?];
                (scope.lines.1, scope.ms) = (line, ms.parse::<u64>().ok()?.saturating_sub(scope.ms));
            }
            ["code", id, ref list @ ..] => self.scopes[below(id, known)?].code.extend(method_list(list)?),
            // While xUnit looks at one type, or has last done so, it serialises and rebuilds the rows of others.
            ["loose", id, ref list @ ..] => {
                let id = Some(below(id, known)?).filter(|&id| self.scopes[id].kind != ScopeKind::Type);
                self.scopes[id.unwrap_or(AROUND)].loose_code.extend(method_list(list)?)
            }
            ["maybe", id, ref list @ ..] => self.scopes[below(id, known)?].possible_code.extend(method_list(list)?),
            ["held", id] => self.scopes[below(id, known)?].is_held = true,
            ["freed", id] => self.scopes[below(id, known)?].is_held = false,
            ["built", site, ref list @ ..] => {
                self.built.entry(below(site, sites)?).or_default().extend(method_list(list)?)
            }
            ["window", site, scope, start, end] => {
                let time = start.parse().ok()?..=end.parse().ok()?;
                self.windows.push(Window { site: below(site, sites)?, scope: below(scope, known)?, time });
            }
            ["started", framework] => {
                if self.frameworks.insert(framework.to_owned(), false).is_some() {
                    self.doubt("its framework ran tests twice in one process");
                }
            }
            ["finished", framework] => *self.frameworks.get_mut(framework)? = true,
            ["expect", unit, count] => {
                let expected = &mut self.unit(unit).expected;
                *expected = expected.checked_add(count.parse().ok()?)?;
            }
            ["done", unit] => self.unit(unit).done += 1,
            ["pass", unit] => self.unit(unit).has_passed = true,
            ["fail", unit] => self.unit(unit).has_failed = true,
            ["undecided", unit] => self.unit(unit).is_undecided = true,
            ["ignored", unit] => self.unit(unit).has_ignored = true,
            ["cut", unit] => self.unit(unit).was_cut = true,
            ["left", unit] => self.unit(unit).was_deferred = true,
            ["repeated", unit] => self.unit(unit).was_repeated = true,
            ["retried"] if self.scopes[scope].kind == ScopeKind::Unit => {
                self.unit(&self.scopes[scope].name.clone()).was_retried = true
            }
            ["retried", unit] => self.unit(unit).was_retried = true,
            ["spared"] => self.has_spared = true,
            ["named", unit] => self.named = Some(unit.to_owned()),
            ["retried"] => self.doubt("a test was retried"),
            ["unreported"] => self.has_unreported_work = true,
            ["fail"] => self.failed_around = true,
            ["use" | "file" | "reflected" | "getenv" | "spawn" | "resolve" | "bind" | "connect" | "send", ..] => {
                let scope = if scope == AROUND || self.open.contains(&scope) { scope } else { AMBIENT };
                let open =
                    self.open.iter().copied().filter(|&id| scope == AMBIENT && self.scopes[id].kind != ScopeKind::Type);
                let (beside, fields) = (open.collect(), fields.iter().map(|&field| field.to_owned()).collect());
                self.uses.push(Use { scope, clock: clock.parse().ok()?, beside, is_after_start: known > 2, fields });
            }
            _ => return None,
        }
        Some(())
    }

    fn unit(&mut self, name: &str) -> &mut Results {
        self.results.entry(name.to_owned()).or_default()
    }

    fn doubt(&mut self, why: &str) {
        self.doubt.get_or_insert_with(|| why.to_owned());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WHOLE: &str = "0 0 ekstazi-log 1|1 2 started nunit|1 2 expect A 1|1 3 open 2 10 unit 0 A|2 3 code 2 0 4|\
                         2 3 done A|2 4 close 2 17|2 4 spawn sh|1 5 finished nunit";

    fn parse(text: &str) -> Log {
        Log::parse(&text.replace(' ', "\t").replace('|', "\n"), (5, 1))
    }

    #[test]
    fn a_whole_log_gives_each_scope_its_work() {
        let log = parse(WHOLE);
        assert_eq!((log.doubt, &log.scopes[2].code, log.scopes[2].ms), (None, &vec![0, 4], 7));
        assert_eq!(log.uses[0].scope, AMBIENT, "a closed scope's work is no longer its own");
    }

    #[test]
    fn a_context_counts_as_a_workers_until_it_is_seen_to_be_free() {
        assert!(parse(&format!("{WHOLE}|0 5 held 2")).scopes[2].is_held);
        assert!(!parse(&format!("{WHOLE}|0 5 held 2|0 5 freed 2")).scopes[2].is_held);
    }

    #[test]
    fn a_log_that_is_cut_or_names_an_unknown_method_proves_nothing() {
        for (at, _) in WHOLE.match_indices('|').skip(1) {
            assert!(parse(&WHOLE[..at]).doubt.is_some(), "{}", &WHOLE[..at]);
        }
        assert!(parse(&WHOLE.replace("0 4", "0 5")).doubt.is_some());
        assert!(parse("").doubt.is_some());
    }
}
