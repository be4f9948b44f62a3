//! Follows one unit to all the code, types and inputs that it used or inherits.

use std::iter::successors;

use ekstazi_core::run::KeyId;
use rustc_hash::FxHashSet;

use super::{Holder, Usage, fixtures, made_by};
use crate::log::{AMBIENT, AROUND, ScopeId, ScopeKind};
use crate::program::{MethodId, TypeId};
use crate::state::FieldId;

const STATIC_METHOD: u16 = 0x10;
/// Such a type's static constructor is needed only for its fields.
const BEFORE_FIELD_INIT: u32 = 0x10_0000;

#[derive(Default)]
pub struct Closure {
    pub methods: Numbers,
    /// The types whose shapes count.
    pub types: Numbers,
    /// The types whose members count.
    pub inspected: Numbers,
    pub inputs: Vec<KeyId>,
    pub problem: Option<String>,
    holders: FxHashSet<Holder>,
    waiting: Vec<Item>,
}

/// A set of small numbers.
#[derive(Default)]
pub struct Numbers {
    pub all: Vec<usize>,
    flags: Vec<bool>,
}

impl Numbers {
    fn contains(&self, number: &usize) -> bool {
        self.flags.get(*number) == Some(&true)
    }

    fn insert(&mut self, number: usize) -> bool {
        let is_new = !self.contains(&number);
        if is_new {
            self.flags.resize(self.flags.len().max(number + 1), false);
            self.flags[number] = true;
            self.all.push(number);
        }
        is_new
    }
}

enum Item {
    Holder(Holder),
    Method(MethodId),
    Type(TypeId),
    Inspected(TypeId),
}

impl Usage<'_> {
    pub(super) fn closure(&self, name: &str, class: TypeId) -> Closure {
        let (program, mut closure) = (self.program, Closure::default());
        let scopes_of = |name: &str, kind: ScopeKind| {
            self.named.get(name).into_iter().flatten().copied().filter(move |&id| self.log.scopes[id].kind == kind)
        };
        let own: Vec<ScopeId> = scopes_of(name, ScopeKind::Unit).collect();
        // A method's run lies in that of its class, which lies in that of its collection.
        let parent = |id: &ScopeId| Some(self.log.scopes[*id].parent).filter(|_| *id != AMBIENT);
        // One that the set-up of its class kept from starting has no run of its own.
        let inner = own.iter().copied().chain(scopes_of(&program.types[class].raw_name, ScopeKind::Class));
        let around: Vec<ScopeId> = inner.flat_map(|id| successors(Some(id), parent)).collect();
        let runs = around.iter().map(|&id| &self.log.scopes[id]).filter(|scope| scope.is_of_tests());
        let beside = self.held.iter().copied().filter(|&id| {
            let other = self.log.scopes[id].lines;
            runs.clone().any(|own| own.lines.0 < other.1 && other.0 < own.lines.1)
        });
        closure.add_scopes(around.iter().copied().chain(beside).chain([AROUND]));
        for module in &program.modules {
            closure.add_sites(self.state.initialisers.get(module.types.start).copied().flatten());
        }

        // The framework reads the class, its supertypes, and the classes that their attributes name as sources of data.
        for type_ in program.lineage(class) {
            closure.add_scopes(scopes_of(&program.types[type_].raw_name, ScopeKind::Type));
            let named = program.types[type_].member_types.iter().chain(&program.types[type_].shape_types);
            let sources = named.flat_map(|name| program.named(name)).filter(|it| program.modules[0].types.contains(it));
            closure.waiting.extend(sources.chain([&type_]).map(|&it| Item::Inspected(it)));
        }
        let end = own.iter().map(|&id| self.log.scopes[id].lines.1).max().unwrap_or(0);
        let came_before = |id: &ScopeId| self.log.scopes[*id].lines.0 < end;
        let sharers = fixtures::shared_by(program, class).into_iter().filter_map(|fixture| self.sharers.get(fixture));
        closure.add_scopes(sharers.flatten().copied().filter(came_before));
        let class_name = &program.types[class].raw_name;
        let outer = class_name.match_indices('+').flat_map(|(at, _)| program.named(&class_name[..at]));
        closure.waiting.extend(outer.map(|&it| Item::Type(it)));
        self.complete(&mut closure);

        // An object that it used and never saw made came from another unit, in a way that no site shows.
        let made: FxHashSet<TypeId> = made_by(program, &closure.methods.all).collect();
        let ran = runs.flat_map(|scope| scope.code.iter().chain(&scope.loose_code));
        let used = ran
            .filter(|&&method| program.method(method).flags & STATIC_METHOD == 0)
            .map(|&method| program.owner(method));
        let is_borrowed = |type_: &TypeId| {
            !made.contains(type_)
                && !program.is_value_type(*type_)
                && !holds_only_lambdas(&program.types[*type_].raw_name)
        };
        let makers = used.filter(is_borrowed).flat_map(|type_| self.makers.get(&type_).into_iter().flatten().copied());
        closure.add_scopes(makers.filter(came_before));
        self.complete(&mut closure);
        closure
    }

    fn complete(&self, closure: &mut Closure) {
        while let Some(item) = closure.waiting.pop() {
            match item {
                Item::Holder(holder) if closure.holders.insert(holder) => self.follow_holder(holder, closure),
                Item::Method(method) if closure.methods.insert(method) => self.follow_method(method, closure),
                Item::Type(type_) if closure.types.insert(type_) => self.follow_type(type_, closure),
                Item::Inspected(type_) if closure.inspected.insert(type_) => self.follow_members(type_, closure),
                _ => {}
            }
        }
    }

    fn follow_holder(&self, holder: Holder, closure: &mut Closure) {
        let code: [&[MethodId]; 3] = match holder {
            Holder::Scope(id) => {
                let scope = &self.log.scopes[id];
                [&scope.code, &scope.loose_code, &scope.possible_code]
            }
            Holder::Site(id) => match self.log.built.get(&id) {
                Some(code) => [code, std::slice::from_ref(&self.state.sites[id].method), &[]],
                None => [&[]; 3],
            },
        };
        let new = code.into_iter().flatten().filter(|it| !closure.methods.contains(it));
        closure.waiting.extend(new.map(|&it| Item::Method(it)));
        if let Some(used) = self.used.get(&holder) {
            closure.inputs.extend(&used.keys);
            closure.waiting.extend(used.types.iter().map(|&it| Item::Type(it)));
            closure.waiting.extend(used.inherits.iter().map(|&it| Item::Holder(it)));
            closure.problem = closure.problem.take().or_else(|| used.problem.clone());
        }
    }

    fn follow_method(&self, method: MethodId, closure: &mut Closure) {
        let owner = self.program.owner(method);
        let mentioned = self.mentions[method].iter();
        closure
            .waiting
            .extend(mentioned.chain([&owner]).filter(|it| !closure.types.contains(it)).map(|&it| Item::Type(it)));
        if self.program.types[owner].flags & BEFORE_FIELD_INIT == 0 {
            closure.add_sites(self.state.initialisers[owner]);
        }
        self.state.loads[method].iter().for_each(|&field| self.follow_field(field, closure));
    }

    fn follow_field(&self, field: FieldId, closure: &mut Closure) {
        let field = &self.state.fields[field];
        closure.add_sites(field.sites.iter().copied().filter(|site| self.shared_sites.contains(site)));
        closure.add_sites(self.state.initialisers[field.owner].filter(|_| field.is_static));
    }

    fn follow_type(&self, id: TypeId, closure: &mut Closure) {
        let (program, type_) = (self.program, &self.program.types[id]);
        // A structure in a field is a part of the layout.
        let parts =
            type_.shape_types.iter().flat_map(|name| program.named(name)).filter(|&&it| program.is_value_type(it));
        let attributes = type_.attributes.iter().flat_map(|name| program.named(name));
        closure.waiting.extend(program.supertypes(id).chain(parts.chain(attributes).copied()).map(Item::Type));
        if self.reflected.contains(&id) {
            closure.waiting.push(Item::Inspected(id));
        }
    }

    fn follow_members(&self, id: TypeId, closure: &mut Closure) {
        let (program, type_) = (self.program, &self.program.types[id]);
        let named = type_.member_types.iter().chain(&type_.shape_types).flat_map(|name| program.named(name));
        closure.waiting.extend(named.chain([&id]).map(|&it| Item::Type(it)));
        // Reflection shows what is inherited too, and reads static fields with no instruction that names them.
        closure.waiting.extend(program.supertypes(id).map(Item::Inspected));
        let first = self.state.fields.partition_point(|field| field.owner < id);
        let fields = (first..self.state.fields.len()).take_while(|&field| self.state.fields[field].owner == id);
        fields.filter(|&field| self.state.fields[field].is_static).for_each(|field| self.follow_field(field, closure));
    }
}

impl Closure {
    fn add_scopes(&mut self, scopes: impl Iterator<Item = ScopeId>) {
        self.waiting.extend(scopes.map(|id| Item::Holder(Holder::Scope(id))));
    }

    fn add_sites(&mut self, sites: impl IntoIterator<Item = usize>) {
        self.waiting.extend(sites.into_iter().map(|id| Item::Holder(Holder::Site(id))));
    }
}

/// The compiler makes one object of such a class, which has no state.
fn holds_only_lambdas(raw_name: &str) -> bool {
    raw_name.rsplit_once("+<>c").is_some_and(|(_, rest)| !rest.contains("DisplayClass") && !rest.contains('+'))
}
