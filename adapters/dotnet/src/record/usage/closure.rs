//! Computes the transitive closure of one unit: all code, types and inputs that it used or inherits.

use std::iter::successors;

use ekstazi_core::run::KeyId;
use rustc_hash::FxHashSet;

use super::{Consumer, Usage, fixtures, types_created_by};
use crate::program::questions::Question;
use crate::program::state::{FieldId, goes_on, is_attribute};
use crate::program::{MethodId, TypeId};
use crate::record::log::{AMBIENT, ContextId, ContextKind, GLOBAL};

const STATIC_METHOD: u16 = 0x10;
/// A type with this flag runs its static constructor only when one of its static fields is used.
const BEFORE_FIELD_INIT: u32 = 0x10_0000;

#[derive(Default)]
pub struct Closure {
    pub methods: Numbers,
    /// The types whose shapes count.
    pub types: Numbers,
    /// The types of which all members count.
    pub inspected: Numbers,
    /// The questions about a type's members whose answers count.
    pub questions: FxHashSet<(TypeId, Question)>,
    pub inputs: Vec<KeyId>,
    pub unrecordable: Option<String>,
    /// The contexts whose work is done whenever the unit runs: its own, those around them, and its class's set-up.
    pub(super) own: Vec<ContextId>,
    pub(super) consumers: FxHashSet<Consumer>,
    /// The earlier users of its application, of whose code only a part counts.
    pub(super) partly_inherited: Vec<Consumer>,
    /// The callbacks, guards and guarded methods whose work it inherits.
    pub(super) kept: FxHashSet<MethodId>,
    /// Whether any of its methods may call a library that keeps state.
    consults_library: bool,
    /// The callbacks whose work counts once that is so.
    kept_by_library: Vec<MethodId>,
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
    Consumer(Consumer),
    Method(MethodId),
    Type(TypeId),
    Inspected(TypeId),
    Question(TypeId, Question),
}

impl Usage<'_> {
    pub fn closure(&self, name: &str, class: TypeId) -> Closure {
        let (program, mut closure) = (self.program, Closure::default());
        let contexts_of = |name: &str, kind: ContextKind| {
            self.named.get(name).into_iter().flatten().copied().filter(move |&id| self.log.contexts[id].kind == kind)
        };
        let own: Vec<ContextId> = contexts_of(name, ContextKind::Unit).collect();
        // A method's context is nested in its class's context, which is nested in its collection's.
        let parent = |id: &ContextId| Some(self.log.contexts[*id].parent).filter(|_| *id != AMBIENT);
        // A method has no context of its own if its class's set-up kept it from starting.
        let inner = own.iter().copied().chain(contexts_of(&program.types[class].raw_name, ContextKind::Class));
        let enclosing: Vec<ContextId> = inner.flat_map(|id| successors(Some(id), parent)).collect();
        let runs = enclosing.iter().map(|&id| &self.log.contexts[id]).filter(|context| context.is_of_tests());
        let concurrent = runs.clone().flat_map(|own| self.workers.serving(own));
        closure.add_contexts(enclosing.iter().copied().chain(concurrent).chain([GLOBAL]));
        closure.own.extend(enclosing.iter().filter(|&&id| id != AMBIENT));
        for module in &program.modules {
            closure.add_builders(self.state.initialisers.get(module.types.start).copied().flatten());
        }

        // A handler that a scan found works for one request, as a task.
        let of_found = self.found_by_libraries.iter().flat_map(|&type_| &self.state.kept.callbacks[type_]);
        self.follow_callbacks(of_found.copied().filter(|&it| !goes_on(program, it)), &mut closure);

        // The framework reads the class, its supertypes, and the classes that their attributes name as sources of data.
        for type_ in program.with_ancestors(class) {
            closure.own.extend(contexts_of(&program.types[type_].raw_name, ContextKind::Type));
            closure.add_contexts(contexts_of(&program.types[type_].raw_name, ContextKind::Type));
            let named = program.types[type_].member_types.iter().chain(&program.types[type_].shape_types);
            let sources = named.flat_map(|name| program.named(name)).filter(|it| program.modules[0].types.contains(it));
            closure.waiting.extend(sources.chain([&type_]).map(|&it| Item::Inspected(it)));
        }
        let end = own.iter().map(|&id| self.log.contexts[id].lines.1).max().unwrap_or(0);
        let came_before = |id: &ContextId| self.log.contexts[*id].lines.0 < end;
        let fixture_users =
            fixtures::shared_by(program, class).into_iter().filter_map(|fixture| self.fixture_users.get(fixture));
        let own_runs: Vec<ContextId> =
            enclosing.iter().copied().filter(|&id| self.log.contexts[id].is_of_tests()).collect();
        let shares_application = |&id: &ContextId| {
            let theirs = &self.log.contexts[id].requests;
            runs.clone().any(|own| !own.requests.applications.is_disjoint(&theirs.applications))
        };
        let (senders, neighbours): (Vec<ContextId>, Vec<ContextId>) = (0..self.log.contexts.len())
            .filter(shares_application)
            .partition(|&id| self.log.contexts[id].requests.is_sender);
        // A request with no known sender ran without a context, beside each class that may have sent it.
        for id in neighbours.into_iter().filter(|id| came_before(id) && !enclosing.contains(id)) {
            closure.waiting.extend(self.log.contexts[id].ambient_code.iter().map(|&it| Item::Method(it)));
            self.inherit_inputs(id, &mut closure);
        }
        let earlier = fixture_users.flatten().copied().chain(senders);
        for id in FxHashSet::from_iter(earlier.filter(|id| came_before(id) && !own_runs.contains(id))) {
            match self.endpoints.inherited(id, &own_runs, self.log) {
                Some(methods) => {
                    closure.waiting.extend(methods.into_iter().map(Item::Method));
                    self.inherit_inputs(id, &mut closure);
                }
                None => closure.waiting.push(Item::Consumer(Consumer::Context(id))),
            }
        }
        let class_name = &program.types[class].raw_name;
        let outer = class_name.match_indices('+').flat_map(|(at, _)| program.named(&class_name[..at]));
        closure.waiting.extend(outer.map(|&it| Item::Type(it)));
        self.complete(&mut closure);

        // If the unit used an object but ran no constructor of its class, another unit created it, and no state builder
        // shows how it was passed on.
        let made: FxHashSet<TypeId> = types_created_by(program, &closure.methods.all).collect();
        let ran = runs.flat_map(|context| context.code.iter().chain(&context.ambient_code));
        let used = ran
            .filter(|&&method| program.method(method).flags & STATIC_METHOD == 0)
            .map(|&method| program.owner(method));
        let is_borrowed = |type_: &TypeId| {
            !made.contains(type_)
                && !program.is_value_type(*type_)
                && !holds_only_lambdas(&program.types[*type_].raw_name)
        };
        let creators =
            used.filter(is_borrowed).flat_map(|type_| self.creators.get(&type_).into_iter().flatten().copied());
        closure.add_contexts(creators.filter(came_before));
        self.complete(&mut closure);
        closure
    }

    fn complete(&self, closure: &mut Closure) {
        while let Some(item) = closure.waiting.pop() {
            match item {
                Item::Consumer(consumer) if closure.consumers.insert(consumer) => {
                    self.follow_consumer(consumer, closure)
                }
                Item::Method(method) if self.makes_holder_of_lambdas(method) => {}
                Item::Method(method) if closure.methods.insert(method) => self.follow_method(method, closure),
                Item::Type(type_) if closure.types.insert(type_) => self.follow_type(type_, closure),
                Item::Inspected(type_) if closure.inspected.insert(type_) => self.follow_members(type_, closure),
                Item::Question(type_, question) if closure.questions.insert((type_, question.clone())) => {
                    self.follow_question(type_, &question, closure)
                }
                _ => {}
            }
        }
    }

    /// The compiler writes these constructors, always the same.
    fn makes_holder_of_lambdas(&self, method: MethodId) -> bool {
        self.program.method(method).raw_name.starts_with('.')
            && holds_only_lambdas(&self.program.types[self.program.owner(method)].raw_name)
    }

    /// The methods that ran for a consumer, in two lists, and those that may have.
    pub(super) fn code_of(&self, consumer: Consumer) -> [&[MethodId]; 3] {
        match consumer {
            Consumer::Context(id) => {
                let context = &self.log.contexts[id];
                [&context.code, &context.ambient_code, &context.possible_code]
            }
            Consumer::StateBuilder(id) => match self.built.get(&id) {
                Some(code) => [code, std::slice::from_ref(&self.state.builders[id].method), &[]],
                None => [&[]; 3],
            },
        }
    }

    fn follow_consumer(&self, consumer: Consumer, closure: &mut Closure) {
        let new = self.code_of(consumer).into_iter().flatten().filter(|it| !closure.methods.contains(it));
        closure.waiting.extend(new.map(|&it| Item::Method(it)));
        self.follow_inputs(consumer, "", closure);
    }

    /// Takes the inputs of another class, and none of its code.
    fn inherit_inputs(&self, other: ContextId, closure: &mut Closure) {
        closure.partly_inherited.push(Consumer::Context(other));
        self.follow_inputs(Consumer::Context(other), self.log.contexts[other].name.as_str(), closure);
    }

    /// Leaves out the questions about the test class `apart`, which its framework asked.
    fn follow_inputs(&self, consumer: Consumer, apart: &str, closure: &mut Closure) {
        if let Some(used) = self.used.get(&consumer) {
            let questions = used.questions.iter().filter(|(type_, _)| *self.program.types[*type_].raw_name != *apart);
            closure.waiting.extend(questions.map(|(type_, question)| Item::Question(*type_, question.clone())));
            closure.inputs.extend(&used.keys);
            closure.waiting.extend(used.types.iter().map(|&it| Item::Type(it)));
            closure.waiting.extend(used.inherits.iter().map(|&it| Item::Consumer(it)));
            closure.unrecordable = closure.unrecordable.take().or_else(|| used.unrecordable.clone());
        }
    }

    fn follow_method(&self, method: MethodId, closure: &mut Closure) {
        let owner = self.program.owner(method);
        let mentioned = self.mentions[method].iter();
        closure
            .waiting
            .extend(mentioned.chain([&owner]).filter(|it| !closure.types.contains(it)).map(|&it| Item::Type(it)));
        if self.program.types[owner].flags & BEFORE_FIELD_INIT == 0 {
            closure.add_builders(self.state.initialisers[owner]);
        }
        for &field in &self.state.loads[method] {
            self.follow_field(field, closure);
        }
        self.follow_kept(&self.state.kept.behind[method], closure);
        // A library that calls one of a type's callbacks for this unit may have kept the results of the others.
        let is_callback =
            self.state.kept.callbacks[owner].contains(&method) && &*self.program.method(method).raw_name != ".ctor";
        if self.state.kept.consults_library[method] || is_callback {
            closure.consults_library = true;
            self.follow_kept(&std::mem::take(&mut closure.kept_by_library), closure);
        }
    }

    /// A unit can get what a library kept of a callback only by dealing with some library.
    fn follow_callbacks(&self, callbacks: impl Iterator<Item = MethodId>, closure: &mut Closure) {
        for method in callbacks {
            if closure.consults_library || is_attribute(self.program, self.program.owner(method)) {
                self.follow_kept(&[method], closure);
            } else {
                closure.kept_by_library.push(method);
            }
        }
    }

    fn follow_kept(&self, methods: &[MethodId], closure: &mut Closure) {
        for (&method, work) in methods.iter().filter_map(|method| self.kept.get_key_value(method)) {
            if closure.kept.insert(method) {
                closure.add_builders(work.builder);
                closure.waiting.extend(work.methods.iter().map(|&it| Item::Method(it)));
                for &id in &work.readers {
                    self.inherit_inputs(id, closure);
                }
            }
        }
    }

    fn follow_field(&self, field: FieldId, closure: &mut Closure) {
        let field = &self.state.fields[field];
        closure.add_builders(field.builders.iter().copied().filter(|builder| self.shared_builders.contains(builder)));
        closure.add_builders(self.state.initialisers[field.owner].filter(|_| field.is_static));
    }

    fn follow_type(&self, id: TypeId, closure: &mut Closure) {
        let (program, type_) = (self.program, &self.program.types[id]);
        // A struct in a field is a part of the type's memory layout.
        let parts =
            type_.shape_types.iter().flat_map(|name| program.named(name)).filter(|&&it| program.is_value_type(it));
        let attributes = type_.attributes.iter().flat_map(|name| program.named(name));
        closure.waiting.extend(program.supertypes(id).chain(parts.chain(attributes).copied()).map(Item::Type));
        let remembered = self.remembered.get(&id).into_iter().flatten();
        closure.waiting.extend(remembered.map(|question| Item::Question(id, question.clone())));
        self.follow_callbacks(self.state.kept.callbacks[id].iter().copied(), closure);
    }

    fn follow_question(&self, id: TypeId, question: &Question, closure: &mut Closure) {
        let (program, type_) = (self.program, &self.program.types[id]);
        let named = question.answer(type_).flat_map(|declared| &declared.types).chain(&type_.shape_types);
        closure.waiting.extend(named.flat_map(|name| program.named(name)).chain([&id]).map(|&it| Item::Type(it)));
        // Reflection shows what is inherited too.
        closure.waiting.extend(program.supertypes(id).map(|it| Item::Question(it, question.clone())));
        if *question == Question::Fields {
            self.follow_static_fields(id, closure);
        }
    }

    fn follow_members(&self, id: TypeId, closure: &mut Closure) {
        let (program, type_) = (self.program, &self.program.types[id]);
        let named = type_.member_types.iter().chain(&type_.shape_types).flat_map(|name| program.named(name));
        closure.waiting.extend(named.chain([&id]).map(|&it| Item::Type(it)));
        closure.waiting.extend(program.supertypes(id).map(Item::Inspected));
        self.follow_static_fields(id, closure);
    }

    /// Reflection reads static fields with no instruction that names them.
    fn follow_static_fields(&self, id: TypeId, closure: &mut Closure) {
        let first = self.state.fields.partition_point(|field| field.owner < id);
        let fields = (first..self.state.fields.len()).take_while(|&field| self.state.fields[field].owner == id);
        for field in fields.filter(|&field| self.state.fields[field].is_static) {
            self.follow_field(field, closure);
        }
    }
}

impl Closure {
    fn add_contexts(&mut self, contexts: impl Iterator<Item = ContextId>) {
        self.waiting.extend(contexts.map(|id| Item::Consumer(Consumer::Context(id))));
    }

    fn add_builders(&mut self, builders: impl IntoIterator<Item = usize>) {
        self.waiting.extend(builders.into_iter().map(|id| Item::Consumer(Consumer::StateBuilder(id))));
    }
}

/// Whether this is the compiler's class for lambdas that capture nothing. Its single instance has no state.
fn holds_only_lambdas(raw_name: &str) -> bool {
    raw_name.rsplit_once("+<>c").is_some_and(|(_, rest)| !rest.contains("DisplayClass") && !rest.contains('+'))
}
