//! Reads from a trace what JaCoCo's probes saw in each segment, and which code ran in it for whom.

use ekstazi_base::{exact_text, lines};

use crate::program::Program;
use crate::program::jacoco::ClassHits;
use crate::program::numbering::ProbeId;

/// A span of time in which the same units were open.
#[derive(Default)]
pub(crate) struct Segment {
    /// The agent's number for it, which the names of builder calls have too.
    pub number: usize,
    pub open: Vec<String>,
    /// The methods that started, each list under the name of its state. The open units' list has no name.
    pub code: Vec<(Option<String>, Vec<ProbeId>)>,
    pub hits: Vec<ClassHits>,
}

/// The segments of one trace that have hits, or why hits are missing.
pub(crate) type Segments = Result<Vec<Segment>, &'static str>;

impl Segment {
    pub fn all_in(trace: &[u8], program: &Program) -> Segments {
        let (mut segments, mut segment, mut within, mut is_whole) = (Vec::new(), Self::default(), None, false);
        let verbs = ["begin\t", "prepare\t", "end\t", "within", "code\t", "probes\t", "covered\t"];
        for line in exact_text::of_bytes(trace).lines().filter(|line| verbs.iter().any(|it| line.starts_with(it))) {
            match *Vec::from_iter(lines::split(line).iter().map(AsRef::as_ref)) {
                ["begin" | "prepare", unit, _] => segment.open.push(unit.to_owned()),
                ["end", unit, _] => {
                    _ = segment.open.iter().rposition(|it| it == unit).map(|at| segment.open.remove(at))
                }
                ["within", ref state @ ..] => within = state.first().map(|it| (*it).to_owned()),
                ["code", ref probes @ ..] => {
                    segment.code.push((within.clone(), probes.iter().filter_map(|it| it.parse().ok()).collect()))
                }
                ["probes", class, id, count, bits] => {
                    segment.hits.push(class_hits(program, class, id, count, bits).ok_or("a trace is malformed")?)
                }
                ["covered", "late"] => return Err("JaCoCo's data was read or reset while the tests ran"),
                ["covered", which, number] => {
                    segment.number = number.parse().or(Err("a trace is malformed"))?;
                    let next = Self { open: segment.open.clone(), ..Self::default() };
                    segments.extend(Some(std::mem::replace(&mut segment, next)).filter(|it| !it.hits.is_empty()));
                    is_whole |= which == "last";
                }
                _ => {}
            }
        }
        if is_whole { Ok(segments) } else { Err("the agent did not see JaCoCo write its data") }
    }
}

fn class_hits(program: &Program, class: &str, id: &str, count: &str, bits: &str) -> Option<ClassHits> {
    let byte = |at: usize| u8::from_str_radix(bits.get(at..at + 2)?, 16).ok();
    Some(ClassHits {
        class: program.find(class)?,
        id: u64::from_str_radix(id, 16).ok()?,
        count: count.parse().ok()?,
        bits: (0..bits.len()).step_by(2).map(byte).collect::<Option<_>>()?,
    })
}
