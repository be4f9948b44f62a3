//! Reads the text format of a trace into a [`TraceBuilder`].

use std::path::PathBuf;

use ekstazi_base::{exact_text, lines};
use rustc_hash::FxHashSet;

use super::builder::Caller;
use super::{Access, Event, FileAction, Found, Trace, TraceBuilder};
use crate::model::{Key, Kind};

const HEADER: &str = "ekstazi-trace\t1";

pub(super) fn read(text: &str, take: &mut dyn FnMut(&mut TraceBuilder, &[&str]) -> bool) -> Trace {
    let mut builder = TraceBuilder::default();
    if text.lines().next() != Some(HEADER) {
        builder.mark_unrecordable("its trace is empty, or in an unknown format");
    }
    // The text since the last `check` line, and whether there has been one.
    let (mut unchecked, mut is_checked) = (0..0, false);
    let parsed: FxHashSet<&str> = text.lines().filter_map(|line| line.strip_prefix("parsed\t")).collect();
    let mut has_exited = false;
    for (whole, number) in text.split_inclusive('\n').zip(1..) {
        let fields = lines::split(whole.lines().next().unwrap_or_default());
        let fields: Vec<&str> = fields.iter().map(AsRef::as_ref).collect();
        if let ["check", sum] = fields[..] {
            if sum.parse() != Ok(lines::digest(&exact_text::to_bytes(&text[unchecked.clone()]))) {
                builder.mark_unrecordable("its trace is damaged");
            }
            (unchecked.start, is_checked) = (unchecked.end + whole.len(), true);
        } else if fields == ["exit"] {
            has_exited = true;
        } else if number > 1 && !take(&mut builder, &fields) && add_line(&mut builder, &fields, &parsed).is_none() {
            builder.mark_unrecordable(&format!("line {number} of its trace is malformed"));
        }
        unchecked.end += whole.len();
    }
    if is_checked && !unchecked.is_empty() {
        builder.mark_unrecordable("its trace is cut off");
    }
    if !has_exited {
        builder.mark_unrecordable("its process did not exit normally");
    }
    builder.finish()
}

/// Gives `None` for a malformed line. `parsed` has the numbers of the openings that went to a parser.
fn add_line(builder: &mut TraceBuilder, fields: &[&str], parsed: &FxHashSet<&str>) -> Option<()> {
    match *fields {
        [verb @ ("begin" | "prepare"), unit, ms] => builder.open(unit, ms.parse().ok()?).executed |= verb == "begin",
        ["end", unit, ms] => builder.close(unit, ms.parse().ok()?).then_some(())?,
        ["fail"] => builder.fail_outside_units(),
        ["fail", unit] => builder.unit(unit).failed = true,
        ["left", unit] => builder.unit(unit).deferred = true,
        ["incomplete", unit, why] => builder.unit(unit).incomplete = Some(why.to_owned()),
        ["doubt", why] => builder.mark_unrecordable(why),
        ["reader", kind, name, reader] => builder.name_reader(Key::new(Kind::named(kind)?, name), reader),
        ["within"] => builder.within(None),
        ["within", state] => builder.within(Some(state.to_owned())),
        ["inherit", state] => builder.add(Event::Inherit(state.to_owned()), String::new()),
        ["code", ref numbers @ ..] => {
            let numbers = numbers.iter().map(|number| number.parse().ok()).collect::<Option<_>>()?;
            builder.add(Event::Code(numbers), String::new());
        }
        ["use", kind, name, ref note @ ..] => {
            builder.add(Event::Use(Key::new(Kind::named(kind)?, name)), note.join(" "))
        }
        [verb @ ("file" | "logger"), action, found, path, ref note @ ..] => {
            let path = Some(PathBuf::from(exact_text::to_os(path))).filter(|path| path.is_absolute())?;
            let caller = if verb == "logger" { Caller::Logger } else { Caller::NoLogger };
            builder.add_file(FileAction::named(action)?, Found::named(found)?, &path, caller, note.join(" "));
        }
        ["opening", number, "file" | "logger" | "use", ..] => {
            builder.is_parsed = parsed.contains(number);
            let added = add_line(builder, &fields[2..], parsed);
            builder.is_parsed = false;
            added?;
        }
        ["parsed", _] => {}
        _ => return None,
    }
    Some(())
}

impl FileAction {
    /// The action that hooks call by this word.
    pub fn named(word: &str) -> Option<Self> {
        Some(match word {
            "probe" => Self::Look(Access::Probe),
            "measure" => Self::Look(Access::Measure),
            "read" => Self::Look(Access::Read),
            "list" => Self::Look(Access::List),
            "resolve" => Self::Look(Access::Resolve),
            "write" => Self::Write,
            "replace" => Self::Replace,
            "remove" => Self::Remove,
            _ => return None,
        })
    }
}

impl Found {
    /// The state of a path that hooks call by this word.
    pub fn named(word: &str) -> Option<Self> {
        Some(match word {
            "absent" => Self::Absent,
            "file" => Self::File,
            "folder" => Self::Folder,
            _ => return None,
        })
    }
}
