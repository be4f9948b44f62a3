//! Finds the places where the project's code may build state that a later test only finds there.
//!
//! Each is a site. The recorder notes what runs in its windows, and whoever loads one of its fields inherits that.
//! A test that needs the state and does not depend on the order must run the check that would have built it, so the
//! code between that check and the store is all that matters.

mod effects;
mod known;
mod values;

use ekstazi_formats::assembly::{Action, Assembly, Flow, Type};
use rayon::prelude::*;

use self::effects::{Effects, Summary};
use self::values::Members;
use crate::Error;
use crate::program::{MethodId, Program, TypeId};

pub type FieldId = usize;
pub type SiteId = usize;

/// How many calls deep an accessor or a setter is followed.
const ROUNDS: usize = 4;

pub struct State {
    /// In the order of their methods.
    pub sites: Vec<Site>,
    pub fields: Vec<Field>,
    /// The fields that each method loads, of those that are static or have a site.
    pub loads: Vec<Vec<FieldId>>,
    /// The site of each type's static constructor.
    pub initialisers: Vec<Option<SiteId>>,
}

pub struct Field {
    pub owner: TypeId,
    pub is_static: bool,
    pub sites: Vec<SiteId>,
}

pub struct Site {
    pub method: MethodId,
    pub place: Place,
    pub fields: Vec<FieldId>,
    /// Whether the work began before this activation, as in a resumed state machine.
    pub began_earlier: bool,
    /// Whether the work goes on after it, as that of a task does.
    pub goes_on: bool,
}

pub enum Place {
    /// The offsets of a method's stores. The window is all of an activation that reaches one.
    Writes(Vec<u32>),
    /// The window is this call.
    Call { offset: u32, next: u32 },
}

impl State {
    pub fn of(program: &Program) -> Result<Self, Error> {
        const STATIC: u16 = 0x10;
        let read = |module: &crate::program::Module| {
            Assembly::flows(&module.bytes).map_err(|source| Error::Assembly { path: module.path.clone(), source })
        };
        let flows: Vec<_> = program.modules.par_iter().map(read).collect::<Result<_, _>>()?;
        let flows: Vec<Flow> = flows.into_iter().flatten().flatten().collect();

        let all_fields =
            program.types.iter().enumerate().flat_map(|(id, type_)| type_.fields.iter().map(move |it| (id, it)));
        let tracked: Vec<_> = all_fields
            .filter(|(owner, it)| {
                let owner = &program.types[*owner];
                !is_compilers_cache(&owner.raw_name, &it.name) && (it.flags & STATIC != 0 || !is_state_machine(owner))
            })
            .collect();
        let members =
            Members::new(program, tracked.iter().map(|(owner, field)| (&program.types[*owner].name, &field.name)));
        let describe = |&(owner, field): &(TypeId, &ekstazi_formats::assembly::Field)| Field {
            owner,
            is_static: field.flags & STATIC != 0,
            sites: Vec::new(),
        };
        let mut fields: Vec<Field> = tracked.iter().map(describe).collect();

        let mut summaries = vec![Summary::default(); flows.len()];
        for _ in 0..ROUNDS {
            summaries = flows.par_iter().map(|flow| Effects::of(flow, &members, &summaries).summary()).collect();
        }
        let sites_of =
            |(method, flow): (MethodId, &Flow)| Effects::of(flow, &members, &summaries).sites(program, method);
        let sites: Vec<Site> = flows.par_iter().enumerate().flat_map_iter(sites_of).collect();

        let mut initialisers = vec![None; program.types.len()];
        for (id, site) in sites.iter().enumerate() {
            site.fields.iter().for_each(|&field| fields[field].sites.push(id));
            if matches!(site.place, Place::Writes(_)) && &*program.method(site.method).raw_name == ".cctor" {
                initialisers[program.owner(site.method)] = Some(id);
            }
        }
        let loads_of = |flow: &Flow| {
            let loaded = flow.steps.iter().filter_map(|step| match &step.action {
                Action::Load { field, .. } => members.field(field),
                _ => None,
            });
            let mut loads: Vec<FieldId> =
                loaded.filter(|&id| fields[id].is_static || !fields[id].sites.is_empty()).collect();
            loads.sort_unstable();
            loads.dedup();
            loads
        };
        let loads = flows.par_iter().map(loads_of).collect();
        Ok(Self { sites, fields, loads, initialisers })
    }
}

/// Its fields are the locals of one call.
fn is_state_machine(type_: &Type) -> bool {
    type_.is_generated && type_.methods.iter().any(|method| &*method.raw_name == "MoveNext")
}

/// The compiler keeps delegates and the call sites of `dynamic` in such fields. They hold nothing that a test made.
fn is_compilers_cache(owner: &str, field: &str) -> bool {
    let owner = owner.rsplit('+').next().unwrap_or(owner);
    let is_container =
        ["<>c", "<>O", "<>o__"].iter().any(|start| owner.starts_with(start)) && !owner.contains("DisplayClass");
    is_container
        || owner.starts_with("<PrivateImplementationDetails")
        || field.starts_with("<>")
        || field.contains("$cache$")
}
