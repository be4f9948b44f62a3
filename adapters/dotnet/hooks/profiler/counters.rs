//! Hides the recorder's allocations from tests that count allocated bytes.
//!
//! Calls of the garbage collector's counters go to the managed recorder, which subtracts its own bytes. The counters
//! have no IL that could take a hook, so their callers are rewritten.

use std::fs;
use std::sync::atomic::AtomicUsize;

use ekstazi_native::Recorder;

use crate::body::{Body, Edits};
use crate::clr::{Metadata, Token};
use crate::il::{self, Il, word};
use crate::log::Log;
use crate::modules::Patcher;
use crate::shared::SHARED;
use crate::signature::{self, BOOL, LONG};

/// The methods of `System.GC`, each with its parameters and with the entry point that replaces it.
static COUNTERS: [(&str, &[u8], &AtomicUsize); 2] = [
    ("GetAllocatedBytesForCurrentThread", &[], &SHARED.bytes_of_thread),
    ("GetTotalAllocatedBytes", &[BOOL], &SHARED.bytes_of_process),
];

/// The references of one module to the counters.
pub struct Counters(Vec<Counter>);

struct Counter {
    reference: Token,
    signature: Token,
    entry_point: &'static AtomicUsize,
}

/// Whether a library's file holds the name of a counter. Opening the metadata of each library would cost more.
pub fn are_named_in(path: &str) -> bool {
    let mut bytes = Vec::new();
    Log::quietly(|| bytes = fs::read(path).unwrap_or_default());
    let starts = bytes.iter().enumerate().filter(|(_, byte)| **byte == b'G').map(|(at, _)| &bytes[at..]);
    starts.into_iter().any(|rest| COUNTERS.iter().any(|(name, ..)| rest.starts_with(name.as_bytes())))
}

impl Counters {
    pub fn of(metadata: Metadata) -> Result<Self, String> {
        let mut counters = Vec::new();
        for reference in metadata.member_references() {
            let (owner, name) = metadata.member_reference(reference);
            let Some((_, parameters, entry_point)) = COUNTERS.iter().find(|counter| counter.0 == name) else {
                continue;
            };
            if metadata.referenced_type(owner).is_some_and(|owner| owner == "System.GC") {
                let signature = metadata.add_signature(&signature::function(LONG, parameters))?;
                counters.push(Counter { reference, signature, entry_point });
            }
        }
        Ok(Self(counters))
    }

    /// Rewrites the callers in a library, and gives their tokens.
    pub fn place(&self, patcher: &mut Patcher) -> Result<Vec<Token>, String> {
        let mut changed = Vec::new();
        for method in patcher.metadata.all_methods() {
            let Some(body) = patcher.body(method) else { continue };
            let mut edits = Edits::default();
            self.redirect(&body, &mut edits);
            if !edits.instead.is_empty() {
                patcher.replace(method, &body, &edits)?;
                changed.push(method);
            }
        }
        Ok(changed)
    }

    /// Replaces each call of a counter, and each load of its address for a delegate.
    pub fn redirect(&self, body: &Body<'_>, edits: &mut Edits) {
        if self.0.is_empty() {
            return;
        }
        let mut tail_prefix = None;
        for place in il::instructions(body.code) {
            let instruction = &body.code[place.clone()];
            let (opcode, operand) = instruction.split_at(instruction.len().saturating_sub(4));
            let counter = self.0.iter().find(|counter| !opcode.is_empty() && counter.reference == word(operand, 0));
            if let Some(counter) = counter {
                if opcode == [il::CALL] {
                    // A `tail.` prefix must directly precede its call. The new code loads an address first, so drop it.
                    if let Some(at) = tail_prefix {
                        edits.instead.insert(at, Il::default().op(&[il::NOP]));
                    }
                    edits.instead.insert(place.start, Il::default().call(counter.entry_point, counter.signature));
                } else if opcode == il::LDFTN {
                    edits.instead.insert(place.start, Il::default().load(counter.entry_point, il::LDIND_I));
                }
            }
            tail_prefix = (instruction == il::TAIL).then_some(place.start);
        }
    }
}
