//! What coverlet leaves in an assembly that it has instrumented: a tracker type, and a call of it at each point.

use std::ops::Range;

use super::body::{Body, Instruction};
use super::malformed::{Malformed, Result};
use super::metadata::Metadata;
use super::schema::{METHOD_DEF, TYPE_DEF, Token};
use super::{Assembly, Name, Reading};

const CALL: u16 = 0x28;
const LDSTR: u16 = 0x72;
const NEWARR: u16 = 0x8d;

/// The points of an instrumented assembly. A point is a statement or a branch, and has a counter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CoverletPoints {
    /// The file to which the tracker adds its counters when the process exits.
    pub hits_file: String,
    /// The number of points.
    pub count: usize,
    /// For each type, by its name at run time, the points of each method.
    pub types: Vec<(Name, Vec<Range<usize>>)>,
}

impl CoverletPoints {
    /// How the tracker's name starts. The rest is the name of the original's copy, without `.dll`.
    pub const TRACKER: &str = "Coverlet.Core.Instrumentation.Tracker.";

    /// Gives `None` for an assembly that is not instrumented.
    pub fn read(bytes: &[u8]) -> Result<Option<Self>> {
        let metadata = Metadata::parse(bytes)?;
        let declared = Assembly::read(bytes, Reading { root: None, skip_bodies: true })?.types;
        let types = || metadata.all(TYPE_DEF).zip(&declared);
        let Some((tracker, _)) = types().find(|(_, it)| it.raw_name.starts_with(Self::TRACKER)) else {
            return Ok(None);
        };
        let mut points = Self { hits_file: String::new(), count: 0, types: Vec::new() };
        for (token, type_) in types() {
            let mut methods = Vec::new();
            for method in metadata.list(METHOD_DEF, token)? {
                let code =
                    Body::of(&metadata, method)?.map(|body| body.instructions()).transpose()?.unwrap_or_default();
                if token != tracker {
                    methods.push(points_in(&metadata, &code, tracker)?);
                } else if metadata.member(method)?.0 == ".cctor" {
                    points.read_set_up(&metadata, &code)?;
                }
            }
            points.types.push((type_.raw_name.clone(), methods));
        }
        let is_whole =
            points.types.iter().flat_map(|(_, methods)| methods).map(Range::len).sum::<usize>() == points.count;
        if is_whole && !points.hits_file.is_empty() {
            Ok(Some(points))
        } else {
            Err(Malformed::Invalid("coverlet's tracker"))
        }
    }

    /// The tracker's static constructor ends by creating the counters and by naming the file.
    fn read_set_up(&mut self, metadata: &Metadata, code: &[Instruction]) -> Result<()> {
        for pair in code.windows(2) {
            match pair[1].opcode {
                NEWARR => self.count = constant(&pair[0]).unwrap_or(0),
                LDSTR => {
                    let units =
                        metadata.literal(pair[1].number())?.as_chunks().0.iter().map(|it| u16::from_le_bytes(*it));
                    self.hits_file = String::from_utf16_lossy(&Vec::from_iter(units));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Coverlet numbers the points of one method without a gap.
fn points_in(metadata: &Metadata, code: &[Instruction], tracker: Token) -> Result<Range<usize>> {
    let mut points = Vec::new();
    for pair in code.windows(2).filter(|pair| pair[1].opcode == CALL) {
        if let Some(point) = constant(&pair[0])
            && metadata.parent(pair[1].number()).is_ok_and(|owner| owner == tracker)
        {
            points.push(point);
        }
    }
    let range = points.iter().min().map_or(0..0, |&first| first..first + points.len());
    if points.iter().all(|it| range.contains(it)) { Ok(range) } else { Err(Malformed::Invalid("coverlet's points")) }
}

/// The number that a form of `ldc.i4` loads, unless it is negative.
fn constant(instruction: &Instruction) -> Option<usize> {
    match instruction.opcode {
        0x16..=0x1e => Some(usize::from(instruction.opcode - 0x16)),
        0x1f => usize::try_from(instruction.number() as i8).ok(),
        0x20 => usize::try_from(instruction.number().cast_signed()).ok(),
        _ => None,
    }
}
