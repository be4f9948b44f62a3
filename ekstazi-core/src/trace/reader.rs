//! Reads a trace line by line, and gives each fact to those on whose behalf it happened.

use std::path::Path;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::value::{Error as ValueError, StrDeserializer};

use super::{Access, Context, ContextId, FileUse, Found, Input, Trace, UnitTrace, Use};
use crate::inputs::normalised;
use crate::internal::{Key, Kind, exact_text, lines};

pub(super) const HEADER: &str = "ekstazi-trace\t1";

pub(super) fn read(text: &str) -> Trace {
    let mut reader = Reader::default();
    reader.trace.contexts.push(Context::default());
    if text.lines().next() != Some(HEADER) {
        reader.doubt("its trace is empty, or in an unknown format");
    }
    // The text since the last check, and whether there has been one.
    let (mut unchecked, mut is_checked) = (0..0, false);
    for (whole, number) in text.split_inclusive('\n').zip(1..) {
        let fields = lines::split(whole.lines().next().unwrap_or_default());
        let fields: Vec<&str> = fields.iter().map(AsRef::as_ref).collect();
        if let ["check", sum] = fields[..] {
            if sum.parse() != Ok(lines::digest(&exact_text::to_bytes(&text[unchecked.clone()]))) {
                reader.doubt("its trace is damaged");
            }
            (unchecked.start, is_checked) = (unchecked.end + whole.len(), true);
        } else if number > 1 && reader.line(&fields).is_none() {
            reader.doubt(&format!("line {number} of its trace is malformed"));
        }
        unchecked.end += whole.len();
    }
    if is_checked && !unchecked.is_empty() {
        reader.doubt("its trace is cut off");
    }
    reader.finish()
}

#[derive(Default)]
struct Reader {
    trace: Trace,
    /// The open units, each as often as it was opened, with the time of its first opening.
    open: Vec<(String, u64)>,
    /// The state that facts go to, in place of the open units.
    within: Option<ContextId>,
    use_ids: FxHashMap<Use, usize>,
    exited: bool,
}

impl Reader {
    fn line(&mut self, fields: &[&str]) -> Option<()> {
        match *fields {
            [verb @ ("begin" | "prepare"), unit, ms] => {
                self.unit(unit).executed |= verb == "begin";
                self.open.push((unit.to_owned(), ms.parse().ok()?));
            }
            ["end", unit, ms] => {
                let (_, since) = self.open.remove(self.open.iter().rposition(|(open, _)| open == unit)?);
                if !self.open.iter().any(|(open, _)| open == unit) {
                    let total = &mut self.unit(unit).ms;
                    *total = total.saturating_add(ms.parse::<u64>().ok()?.saturating_sub(since));
                }
            }
            ["fail"] => self.trace.failed_around = true,
            ["fail", unit] => self.unit(unit).failed = true,
            ["left", unit] => self.unit(unit).left = true,
            ["incomplete", unit, why] => self.unit(unit).incomplete = Some(why.to_owned()),
            ["doubt", why] => self.doubt(why),
            ["within"] => self.within = None,
            ["within", state] => self.within = Some(self.state(state)),
            ["inherit", state] => {
                let state = self.state(state);
                self.each(|context| context.inherits.push(state));
            }
            ["code", ref numbers @ ..] => {
                let numbers: Vec<usize> = numbers.iter().map(|number| number.parse().ok()).collect::<Option<_>>()?;
                self.each(|context| context.code.extend(&numbers));
            }
            ["use", kind, name, ref note @ ..] => {
                let kind = Kind::deserialize(StrDeserializer::<ValueError>::new(kind)).ok()?;
                self.add(Input::Key(Key::new(kind, name)), note);
            }
            ["file", action, found, path, ref note @ ..] => {
                self.file(action, found, Path::new(&exact_text::to_os(path)), note)?
            }
            ["exit"] => self.exited = true,
            _ => return None,
        }
        Some(())
    }

    fn file(&mut self, action: &str, found: &str, path: &Path, note: &[&str]) -> Option<()> {
        let path = path.is_absolute().then(|| normalised(path))?;
        let found = match found {
            "absent" => Found::Absent,
            "file" => Found::File,
            "folder" => Found::Folder,
            _ => return None,
        };
        let current = self.current();
        let outputs = &mut self.trace.outputs;
        let access = match (action, found) {
            ("probe", _) => Access::Probe,
            ("measure", _) => Access::Measure,
            ("read", _) => Access::Read,
            ("list", _) => Access::List,
            // A folder that is there cannot be truncated, and removing one may fail.
            ("replace" | "remove", Found::Folder) => return Some(()),
            ("replace" | "remove", Found::File) | ("replace" | "write", Found::Absent) => {
                outputs.replace(path, &current);
                return Some(());
            }
            ("write" | "remove", _) => {
                outputs.extend(path, &current);
                return Some(());
            }
            _ => return None,
        };
        if !outputs.contains(&path) {
            self.add(Input::File(FileUse { path, access, found }), note);
        } else if access != Access::Probe && found != Found::Absent && (found == Found::File || access == Access::List)
        {
            // The open units' own scratch files must not tie them to state that happened to read one.
            let own = self.open_contexts();
            let writers: Vec<ContextId> =
                self.trace.outputs.writers(&path).into_iter().filter(|writer| !own.contains(writer)).collect();
            self.each(|context| context.inherits.extend(&writers));
        }
        Some(())
    }

    fn add(&mut self, input: Input, note: &[&str]) {
        let uses = &mut self.trace.uses;
        let id = *self.use_ids.entry(Use { input, note: note.join(" ") }).or_insert_with_key(|new| {
            uses.push(new.clone());
            uses.len() - 1
        });
        self.each(|context| context.uses.push(id));
    }

    fn each(&mut self, change: impl Fn(&mut Context)) {
        for id in self.current() {
            change(&mut self.trace.contexts[id]);
        }
    }

    fn current(&self) -> Vec<ContextId> {
        self.within.map_or_else(|| self.open_contexts(), |state| vec![state])
    }

    fn open_contexts(&self) -> Vec<ContextId> {
        let mut open: Vec<ContextId> = self.open.iter().map(|(unit, _)| self.trace.units[unit].context).collect();
        open.sort_unstable();
        open.dedup();
        if open.is_empty() { vec![Trace::AROUND] } else { open }
    }

    fn unit(&mut self, name: &str) -> &mut UnitTrace {
        let contexts = &mut self.trace.contexts;
        self.trace
            .units
            .entry(name.to_owned())
            .or_insert_with(|| UnitTrace { context: new_context(contexts), ..UnitTrace::default() })
    }

    fn state(&mut self, name: &str) -> ContextId {
        let contexts = &mut self.trace.contexts;
        *self.trace.states.entry(name.to_owned()).or_insert_with(|| new_context(contexts))
    }

    fn doubt(&mut self, why: &str) {
        self.trace.doubt.get_or_insert_with(|| why.to_owned());
    }

    fn finish(mut self) -> Trace {
        if !self.exited {
            self.doubt("its process did not end in order");
        }
        for (unit, _) in std::mem::take(&mut self.open) {
            self.unit(&unit).incomplete = Some("it did not finish".to_owned());
        }
        for context in &mut self.trace.contexts {
            for ids in [&mut context.code, &mut context.uses, &mut context.inherits] {
                ids.sort_unstable();
                ids.dedup();
            }
        }
        self.trace
    }
}

fn new_context(contexts: &mut Vec<Context>) -> ContextId {
    contexts.push(Context::default());
    contexts.len() - 1
}
