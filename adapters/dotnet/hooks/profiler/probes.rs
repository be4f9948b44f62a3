//! Puts the probes into an assembly of the project.

use std::collections::HashMap;

use crate::body::{Body, Edits};
use crate::clr::{Metadata, Token};
use crate::counters::Counters;
use crate::il::{self, Il};
use crate::instructions::{Call, Instructions, Label, Module, StateBuilder};
use crate::modules::Patcher;
use crate::shared::SHARED;
use crate::signature::{self, INT, LONG, VOID};

/// The signatures of the managed recorder's entry points, in one module.
struct Signatures {
    of_method: Token,
    of_builder_call: Token,
    of_clock: Token,
}

pub fn place(patcher: &mut Patcher, module: &Module, instructions: &Instructions) -> Result<(), String> {
    let metadata = patcher.metadata;
    let signatures = Signatures {
        of_method: metadata.add_signature(&signature::function(VOID, &[INT]))?,
        of_builder_call: metadata.add_signature(&signature::function(VOID, &[INT, LONG]))?,
        of_clock: metadata.add_signature(&signature::function(LONG, &[]))?,
    };
    let counters = Counters::of(metadata)?;
    // A method is identified by its type and its position in that type, since a coverage tool renumbers the tokens.
    let types: HashMap<String, Token> = metadata.types().map(|token| (metadata.type_name(token), token)).collect();
    for (name, numbers) in &module.types {
        let token = if name == "<Module>" { Some(Metadata::GLOBAL_TYPE) } else { types.get(name).copied() };
        let methods = token.map(|token| metadata.methods(token, None)).unwrap_or_default();
        if methods.len() < numbers.len() {
            return Err(format!("the loaded type {name} has fewer methods than the one that was built"));
        }
        for (method, number) in methods.into_iter().zip(numbers.clone()) {
            let Some(mut body) = patcher.body(method) else { continue };
            let builder = instructions.builders.get(&number);
            let slot = if builder.is_some() { &SHARED.enter } else { &SHARED.hit };
            let hit = Il::default().with(il::LDC_I4, number).call(slot, signatures.of_method);
            let entry = Il::default().load(&SHARED.skip_flags[number as usize], il::LDIND_U1).skip(il::BRTRUE_S, &hit);
            let mut edits = Edits { entry, ..Edits::default() };
            if let Some(builder) = builder {
                let locals = signature::with_locals(metadata.signature(body.locals), &[LONG; 3]);
                let (locals, first) =
                    locals.ok_or_else(|| format!("a method of {name} has too many local variables to take a probe"))?;
                body.locals = metadata.add_signature(&locals)?;
                bracket_builder_calls(&body, builder, &signatures, first, &mut edits);
            }
            counters.redirect(&body, &mut edits);
            patcher.replace(method, &body, &edits)?;
        }
    }
    Ok(())
}

/// Adds code that reports the start and the end of each builder call.
///
/// If an exception skips the end, the builder call counts as running until its context ends.
fn bracket_builder_calls(
    body: &Body<'_>,
    builder: &StateBuilder,
    signatures: &Signatures,
    first_local: u16,
    edits: &mut Edits,
) {
    let [entered, has_written, called] = [0, 1, 2].map(|index| first_local + index);
    let set = |local, value| Il::default().long(value).local(il::STLOC, local);
    let get = |local| Il::default().local(il::LDLOC, local);
    let report = |label: Label, local, slot| {
        let start = if label.began_earlier { Il::default().long(0) } else { get(local) };
        Il::default().with(il::LDC_I4, label.number).then(&start).call(slot, signatures.of_builder_call)
    };
    let clock = Il::default().load(&SHARED.clock, il::LDIND_I8).local(il::STLOC, entered);
    edits.entry.0.extend(clock.then(&set(has_written, 0)).then(&set(called, 0)).0);

    let is_as_built = body.code.len() == builder.code_size;
    let mut labels: Vec<Label> = builder.writes.iter().map(|writes| writes.label).collect();
    if is_as_built {
        // Nothing may be inserted after a tail call, so its end is never reported.
        let is_tail = |call: &&Call| body.code[call.offsets.start..].starts_with(&il::TAIL);
        let (tail_calls, calls): (Vec<&Call>, Vec<&Call>) = builder.calls.iter().partition(is_tail);
        for call in &calls {
            // The inverted number tells the recorder that the work continues.
            let number = if call.label.continues { !call.label.number } else { call.label.number };
            let after = report(Label { number, began_earlier: false, ..call.label }, called, &SHARED.after_call);
            // A branch may reach the next instruction without the call, and then the local is zero.
            edits.add(call.offsets.end, &get(called).skip(il::BRFALSE_S, &after.then(&set(called, 0))));
        }
        for call in tail_calls {
            edits.add(call.offsets.start, &report(call.label, entered, &SHARED.wrote));
        }
        for call in calls {
            let before = Il::default().call(&SHARED.before_call, signatures.of_clock).local(il::STLOC, called);
            edits.add(call.offsets.start, &before);
        }
        if let Some(writes) = &builder.writes {
            let first = report(writes.label, entered, &SHARED.wrote).then(&set(has_written, 1));
            for &offset in &writes.offsets {
                edits.add(offset, &get(has_written).skip(il::BRTRUE_S, &first));
            }
        }
    } else {
        // The offsets are not valid for this body, so the whole method counts as a builder call.
        labels.extend(builder.calls.iter().map(|call| call.label));
        for &label in &labels {
            edits.entry.0.extend(report(label, entered, &SHARED.wrote).0);
        }
        edits.entry.0.extend(set(has_written, 1).0);
    }
    for offset in body.returns() {
        for &label in labels.iter().filter(|label| !label.continues) {
            edits.add(offset, &get(has_written).skip(il::BRFALSE_S, &report(label, entered, &SHARED.commit)));
        }
    }
}
