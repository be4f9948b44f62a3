//! Takes a method's body apart, and puts it together with more instructions. ECMA-335 II.25.4 has the layout.

use std::collections::BTreeMap;

use crate::il::{self, Il, word};

const FAT: u32 = 0x3003;
const MORE_SECTIONS: u32 = 0x08;
const INIT_LOCALS: u32 = 0x10;
const FAT_SECTION: u32 = 0x40;
const FILTER: u32 = 1;

/// The most that the added instructions put on the stack.
const ADDED_STACK: u32 = 6;

pub struct Body<'a> {
    pub code: &'a [u8],
    /// The token of the signature of its locals, or zero.
    pub locals: u32,
    flags: u32,
    max_stack: u32,
    /// The exception clauses: kind, start and length of the block and of the handler, and the type or filter's start.
    clauses: Vec<[u32; 6]>,
}

/// What to add to a body.
#[derive(Default)]
pub struct Edits {
    /// Runs once, even if a loop goes back to the first instruction.
    pub entry: Il,
    /// What runs before the instruction at an offset, also when a branch leads there.
    pub before: BTreeMap<usize, Il>,
    /// What replaces the instruction at an offset. That instruction must not be a branch.
    pub instead: BTreeMap<usize, Il>,
}

impl Edits {
    pub fn add(&mut self, offset: usize, il: &Il) {
        self.before.entry(offset).or_default().0.extend(&il.0);
    }
}

/// A new body, with the old and the new offset of each instruction.
pub struct Rewritten {
    pub bytes: Vec<u8>,
    pub offsets: Vec<(u32, u32)>,
}

impl<'a> Body<'a> {
    pub fn parse(bytes: &'a [u8]) -> Self {
        if bytes[0] & 3 == 2 {
            let code = &bytes[1..=usize::from(bytes[0] >> 2)];
            return Self { code, locals: 0, flags: 0, max_stack: 8, clauses: Vec::new() };
        }
        let (head, start) = (word(bytes, 0), 4 * usize::from(bytes[1] >> 4));
        let mut at = start + word(bytes, 4) as usize;
        let (code, mut clauses, mut more) = (&bytes[start..at], Vec::new(), head & MORE_SECTIONS != 0);
        while more {
            at = at.next_multiple_of(4);
            let section = word(bytes, at);
            let is_fat = section & FAT_SECTION != 0;
            let (size, each) = if is_fat { (section >> 8, 24) } else { (section >> 8 & 0xFF, 12) };
            // Some compilers leave the section's own header out of its size.
            for clause in bytes[at + 4..].chunks_exact(each).take(size as usize / each) {
                let half = |at: usize| word(clause, at) & 0xFFFF;
                clauses.push(match is_fat {
                    true => std::array::from_fn(|index| word(clause, 4 * index)),
                    false => [half(0), half(2), clause[4].into(), half(5), clause[7].into(), word(clause, 8)],
                });
            }
            (more, at) = (section & 0x80 != 0, at + size as usize);
        }
        Self { code, locals: word(bytes, 8), flags: head & INIT_LOCALS, max_stack: head >> 16, clauses }
    }

    /// The offsets of the `ret` instructions, except those after a tail call, where nothing may be inserted.
    pub fn returns(&self) -> Vec<usize> {
        let all = il::instructions(self.code);
        let is_tail = |index: usize| index >= 2 && self.code[all[index - 2].clone()] == il::TAIL;
        (0..all.len())
            .filter(|&index| self.code[all[index].start] == il::RET && !is_tail(index))
            .map(|index| all[index].start)
            .collect()
    }

    pub fn rewrite(&self, edits: &Edits) -> Rewritten {
        let (old, instructions) = (self.code, il::instructions(self.code));
        // Code at the entry moves all instructions alike. Other edits can put a target out of a short branch's reach.
        let grows = !edits.before.is_empty() || !edits.instead.is_empty();
        let widens = |opcode: u8| grows && matches!(opcode, il::BR_S..=il::BLT_UN_S | il::LEAVE_S);
        let (mut offsets, mut end) = (Vec::with_capacity(instructions.len() + 1), edits.entry.0.len());
        for place in &instructions {
            offsets.push((place.start as u32, end as u32));
            end += edits.before.get(&place.start).map_or(0, |il| il.0.len());
            end += match edits.instead.get(&place.start) {
                Some(other) => other.0.len(),
                None if widens(old[place.start]) => 5,
                None => place.len(),
            };
        }
        offsets.push((old.len() as u32, end as u32));
        let moved =
            |at: u32| offsets[offsets.binary_search_by_key(&at, |it| it.0).expect("a target is an instruction")].1;

        let mut code = edits.entry.clone();
        for (place, &(next, new_next)) in instructions.into_iter().zip(&offsets[1..]) {
            let (at, jump) = (place.start, |by: u32| moved(next.wrapping_add(by)).wrapping_sub(new_next));
            if let Some(added) = edits.before.get(&at) {
                code = code.then(added);
            }
            code = match old[at] {
                _ if edits.instead.contains_key(&at) => code.then(&edits.instead[&at]),
                opcode if widens(opcode) => {
                    let wide = if opcode == il::LEAVE_S { il::LEAVE } else { opcode - il::BR_S + il::BR };
                    code.with(wide, jump(old[at + 1] as i8 as u32))
                }
                opcode @ (il::BR..=il::BLT_UN | il::LEAVE) => code.with(opcode, jump(word(old, at + 1))),
                il::SWITCH => (at + 5..place.end)
                    .step_by(4)
                    .fold(code.op(&old[at..at + 5]), |code, case| code.op(&jump(word(old, case)).to_le_bytes())),
                _ => code.op(&old[place]),
            };
        }

        let flags = FAT | self.flags | if self.clauses.is_empty() { 0 } else { MORE_SECTIONS };
        let head = [flags | (self.max_stack + ADDED_STACK).min(0xFFFF) << 16, code.0.len() as u32, self.locals];
        let mut bytes: Vec<u8> = head.into_iter().flat_map(u32::to_le_bytes).chain(code.0).collect();
        if !self.clauses.is_empty() {
            bytes.resize(bytes.len().next_multiple_of(4), 0);
            bytes.extend((FAT_SECTION | 1 | (4 + 24 * self.clauses.len() as u32) << 8).to_le_bytes());
            for &[kind, block, block_length, handler, handler_length, last] in &self.clauses {
                let length = |start: u32, length: u32| moved(start + length) - moved(start);
                let last = if kind & FILTER != 0 { moved(last) } else { last };
                let clause = [
                    kind,
                    moved(block),
                    length(block, block_length),
                    moved(handler),
                    length(handler, handler_length),
                    last,
                ];
                bytes.extend(clause.into_iter().flat_map(u32::to_le_bytes));
            }
        }
        offsets.pop();
        Rewritten { bytes, offsets }
    }
}
