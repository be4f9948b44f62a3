//! Puts the probes into an assembly of the project.

use std::collections::HashMap;

use crate::bindings::{Metadata, Token};
use crate::body::{Body, Edits};
use crate::counters::Counters;
use crate::il::{self, Il};
use crate::modules::Patcher;
use crate::plan::{Call, Module, Plan, Site, Watched};
use crate::shared::SHARED;
use crate::signature::{self, INT, LONG, VOID};

/// The signatures of the managed half's entry points, in one module.
struct Signatures {
    of_method: Token,
    of_site: Token,
    of_clock: Token,
}

pub fn place(patcher: &mut Patcher, module: &Module, plan: &Plan) -> Result<(), String> {
    let metadata = patcher.metadata;
    let signatures = Signatures {
        of_method: metadata.add_signature(&signature::function(VOID, &[INT]))?,
        of_site: metadata.add_signature(&signature::function(VOID, &[INT, LONG]))?,
        of_clock: metadata.add_signature(&signature::function(LONG, &[]))?,
    };
    let counters = Counters::of(metadata)?;
    // Methods are known by their type and their place in it, since a coverage tool renumbers the tokens.
    let types: HashMap<String, Token> = metadata.types().map(|token| (metadata.type_name(token), token)).collect();
    for (name, numbers) in &module.types {
        let token = if name == "<Module>" { Some(Metadata::GLOBAL_TYPE) } else { types.get(name).copied() };
        let methods = token.map(|token| metadata.methods(token, None)).unwrap_or_default();
        if methods.len() < numbers.len() {
            return Err(format!("{name} is not as it was built"));
        }
        for (method, number) in methods.into_iter().zip(numbers.clone()) {
            let Some(mut body) = patcher.body(method) else { continue };
            let watched = plan.watched.get(&number);
            let slot = if watched.is_some() { &SHARED.enter } else { &SHARED.hit };
            let hit = Il::default().with(il::LDC_I4, number).call(slot, signatures.of_method);
            let entry = Il::default().load(&SHARED.gates[number as usize], il::LDIND_U1).skip(il::BRTRUE_S, &hit);
            let mut edits = Edits { entry, ..Edits::default() };
            if let Some(watched) = watched {
                let locals = signature::with_locals(metadata.signature(body.locals), &[LONG; 3]);
                let (locals, first) = locals.ok_or_else(|| format!("a method of {name} has too many locals"))?;
                body.locals = metadata.add_signature(&locals)?;
                watch(&body, watched, &signatures, first, &mut edits);
            }
            counters.redirect(&body, &mut edits);
            patcher.replace(method, &body, &edits)?;
        }
    }
    Ok(())
}

/// Brackets the work that may go into state. A window that an exception leaves open lasts until its scope ends.
fn watch(body: &Body<'_>, watched: &Watched, signatures: &Signatures, first_local: u16, edits: &mut Edits) {
    let [entered, has_written, called] = [0, 1, 2].map(|index| first_local + index);
    let set = |local, value| Il::default().long(value).local(il::STLOC, local);
    let get = |local| Il::default().local(il::LDLOC, local);
    let report = |site: Site, local, slot| {
        let start = if site.began_earlier { Il::default().long(0) } else { get(local) };
        Il::default().with(il::LDC_I4, site.number).then(&start).call(slot, signatures.of_site)
    };
    let clock = Il::default().load(&SHARED.clock, il::LDIND_I8).local(il::STLOC, entered);
    edits.entry.0.extend(clock.then(&set(has_written, 0)).then(&set(called, 0)).0);

    let is_as_built = body.code.len() == watched.code_size;
    let mut sites: Vec<Site> = watched.writes.iter().map(|writes| writes.site).collect();
    if is_as_built {
        // Nothing may stand after a tail call, so its window stays open.
        let is_tail = |call: &&Call| body.code[call.offsets.start..].starts_with(&il::TAIL);
        let (tail_calls, calls): (Vec<&Call>, Vec<&Call>) = watched.calls.iter().partition(is_tail);
        for call in &calls {
            // The next instruction may be reached without the call too, and then the local is zero.
            let number = if call.site.goes_on { !call.site.number } else { call.site.number };
            let after = report(Site { number, began_earlier: false, ..call.site }, called, &SHARED.after_call);
            edits.add(call.offsets.end, &get(called).skip(il::BRFALSE_S, &after.then(&set(called, 0))));
        }
        tail_calls.iter().for_each(|call| edits.add(call.offsets.start, &report(call.site, entered, &SHARED.wrote)));
        for call in calls {
            let before = Il::default().call(&SHARED.before_call, signatures.of_clock).local(il::STLOC, called);
            edits.add(call.offsets.start, &before);
        }
        if let Some(writes) = &watched.writes {
            let first = report(writes.site, entered, &SHARED.wrote).then(&set(has_written, 1));
            writes.offsets.iter().for_each(|&offset| edits.add(offset, &get(has_written).skip(il::BRTRUE_S, &first)));
        }
    } else {
        // With no offsets to go by, all that the method runs counts.
        sites.extend(watched.calls.iter().map(|call| call.site));
        sites.iter().for_each(|&site| edits.entry.0.extend(report(site, entered, &SHARED.wrote).0));
        edits.entry.0.extend(set(has_written, 1).0);
    }
    for offset in body.returns() {
        for &site in sites.iter().filter(|site| !site.goes_on) {
            edits.add(offset, &get(has_written).skip(il::BRFALSE_S, &report(site, entered, &SHARED.commit)));
        }
    }
}
