//! Finds the state builders: the code that may fill shared state, which a later test then reads without running that
//! code.
//!
//! The recorder logs what runs during each builder call. A test that loads one of the builder's state fields depends on
//! all of it. A test that works in any order must itself run the check that would have built the state, so only the
//! code between that check and the store needs recording.

mod background;
mod callbacks;
pub mod dispatch;
mod effects;
mod kept;
mod known;
mod values;

use ekstazi_formats::assembly::{Action, Assembly, Flow, MethodRef, Type};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::background::{Background, MeetingPlace};
pub use self::callbacks::Callbacks;
use self::dispatch::VIRTUAL;
use self::effects::{Effects, Summary};
use self::kept::KeptWork;
pub use self::kept::{goes_on, is_attribute};
use self::values::Members;
use crate::error::Error;
use crate::program::{MethodId, Program, TypeId};

pub type FieldId = usize;
pub type BuilderId = usize;

/// How many calls deep an accessor or a setter is followed.
const ROUNDS: usize = 4;

pub struct SharedState {
    /// Sorted by method.
    pub builders: Vec<StateBuilder>,
    pub fields: Vec<Field>,
    /// For each method, the fields that it loads and that are static or have a state builder.
    pub loads: Vec<Vec<FieldId>>,
    /// For each method, the project's methods that its calls name.
    pub calls: Vec<Vec<MethodId>>,
    /// For each method, those that override or implement it.
    pub overrides: Vec<Vec<MethodId>>,
    /// For each method, what its calls of libraries and of delegates can lead to.
    pub callbacks: Vec<Callbacks>,
    /// For each method, the least kind of callback that can be a call of it.
    pub called_by: Vec<Callbacks>,
    /// For each type, the state builder that is its static constructor.
    pub initialisers: Vec<Option<BuilderId>>,
    pub kept: KeptWork,
    /// For each method, its part in background work.
    pub background: Vec<Background>,
    /// The state builders that cover every call of a callback or a guard.
    pub whole_builders: FxHashMap<MethodId, BuilderId>,
}

pub struct Field {
    pub owner: TypeId,
    pub is_static: bool,
    pub builders: Vec<BuilderId>,
}

pub struct StateBuilder {
    pub method: MethodId,
    pub place: Place,
    pub fields: Vec<FieldId>,
    /// Whether the work began before this call of the method, as in a resumed state machine.
    pub began_earlier: bool,
    /// Whether the work continues after the call returns, as a task's does.
    pub continues: bool,
}

pub enum Place {
    /// The offsets of a method's stores. A builder call is a whole call of the method that reaches one of them.
    Writes(Vec<u32>),
    /// One call instruction. A builder call is one execution of that instruction.
    Call { offset: u32, next: u32 },
}

impl SharedState {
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
            builders: Vec::new(),
        };
        let mut fields: Vec<Field> = tracked.iter().map(describe).collect();

        let mut summaries = vec![Summary::default(); flows.len()];
        for _ in 0..ROUNDS {
            summaries = flows.par_iter().map(|flow| Effects::of(flow, &members, &summaries).summary()).collect();
        }
        // Only the tests' helpers are searched for these, since most methods of a parser would fit.
        let guard_of_object = |(method, flow): (MethodId, &Flow)| {
            let is_in_tests = program.modules[0].types.contains(&program.owner(method));
            is_in_tests.then(|| Effects::of(flow, &members, &summaries).guard_of_object())?
        };
        let object_guards: Vec<_> = flows.par_iter().enumerate().map(guard_of_object).collect();
        let overrides = dispatch::overrides(program);
        let kept = KeptWork::of(program, &flows, &members, &overrides, &object_guards);
        let is_whole = kept.recorded(program, &flows);
        let builders_of = |(method, flow): (MethodId, &Flow)| {
            Effects::of(flow, &members, &summaries).builders(program, method, is_whole[method])
        };
        let builders: Vec<StateBuilder> = flows.par_iter().enumerate().flat_map_iter(builders_of).collect();

        let (mut initialisers, mut whole_builders) = (vec![None; program.types.len()], FxHashMap::default());
        for (id, builder) in builders.iter().enumerate() {
            for &field in &builder.fields {
                fields[field].builders.push(id);
            }
            if matches!(builder.place, Place::Writes(_)) && is_whole[builder.method] {
                whole_builders.insert(builder.method, id);
            }
            if matches!(builder.place, Place::Writes(_)) && &*program.method(builder.method).raw_name == ".cctor" {
                initialisers[program.owner(builder.method)] = Some(id);
            }
        }
        let loads_of = |flow: &Flow| {
            let loaded = flow.steps.iter().filter_map(|step| match &step.action {
                Action::Load { field, .. } => members.field(field),
                _ => None,
            });
            let mut loads: Vec<FieldId> =
                loaded.filter(|&id| fields[id].is_static || !fields[id].builders.is_empty()).collect();
            loads.sort_unstable();
            loads.dedup();
            loads
        };
        let loads = flows.par_iter().map(loads_of).collect();
        let calls = flows.par_iter().map(|flow| flow.callees().filter_map(|it| members.method(it)).collect()).collect();
        let (callbacks, called_by) = callbacks_of(program, &flows, &members);
        let is_changed = |id: FieldId| fields[id].builders.iter().any(|&it| initialisers[fields[id].owner] != Some(it));
        let background = background::of(program, &flows, &members, is_changed);
        Ok(Self {
            builders,
            fields,
            loads,
            calls,
            overrides,
            callbacks,
            called_by,
            initialisers,
            kept,
            background,
            whole_builders,
        })
    }
}

fn callbacks_of(program: &Program, flows: &[Flow], members: &Members<'_>) -> (Vec<Callbacks>, Vec<Callbacks>) {
    let of_call = |callee: &MethodRef| match members.method(callee) {
        _ if members.is_library(callee) => Callbacks::of(callee),
        Some(_) if &*callee.name == "Invoke" => Callbacks::Indirect,
        // A library's class may implement a method that has no body, as a set does `Add`.
        Some(id) if program.method(id).code_size == 0 => Callbacks::OfValues,
        Some(_) => Callbacks::None,
        None => Callbacks::Any,
    };
    let of_flow = |flow: &Flow| {
        let of_pointer = if flow.calls_pointer { Callbacks::Indirect } else { Callbacks::None };
        flow.callees().map(of_call).fold(of_pointer, Callbacks::max)
    };
    let pointed_to: FxHashSet<MethodId> =
        flows.iter().flat_map(|it| &it.pointers).filter_map(|it| members.method(&it.method)).collect();
    let may_point_to_any = flows.iter().flat_map(Flow::callees).any(callbacks::makes_delegate);
    let reaching = |id: MethodId| {
        let method = program.method(id);
        Callbacks::reaching(
            &method.raw_name,
            may_point_to_any || method.flags & VIRTUAL != 0 || pointed_to.contains(&id),
        )
    };
    (flows.par_iter().map(of_flow).collect(), (0..flows.len()).map(reaching).collect())
}

/// The fields of a state machine are the locals of one call, so they are not shared.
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
