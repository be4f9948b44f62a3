//! Finds shared state that a test changes and does not restore. To avoid false reports, anything that may restore the
//! state is assumed to.

use std::collections::BTreeSet;

use ekstazi_core::model::unit_name::declared_name;

use super::smells::{Finding, Smell, short};
use super::{Design, Effect, Method, Role, State, Step, Type};

/// How many calls into test code are followed from one method.
const MOST_CALLS: usize = 2000;
const DEEPEST_CALL: usize = 8;

/// The leaks of a test class's own methods.
pub(super) fn of(design: &Design, class: &Type) -> Vec<Finding> {
    let entries = class.methods.iter().filter(|it| matches!(it.role, Role::Test | Role::SetUp | Role::Initialiser));
    let entries: Vec<_> = entries.map(|it| (it, changes(design, class, it))).filter(|(_, it)| !it.is_empty()).collect();
    if entries.is_empty() {
        return Vec::new();
    }
    let subclasses = design
        .types
        .iter()
        .filter(|it| it.is_test_code && design.self_and_ancestors(it).any(|it| it.name == class.name));
    let around = design.nest(class).filter(|outer| class.name.starts_with(&outer.name));
    let family: Vec<&Type> = subclasses.chain(around).flat_map(|type_| design.self_and_ancestors(type_)).collect();
    if family.iter().any(|type_| type_.restores_state) {
        return Vec::new();
    }
    // An extension, a fixture object or a scope that the class names may clean up for it.
    let named = family.iter().flat_map(|type_| &type_.uses).filter_map(|name| design.find(name));
    let helpers = named
        .filter(|it| it.is_test_code && design.tests_of(it).is_empty())
        .flat_map(|it| design.self_and_ancestors(it));
    let mut seen = BTreeSet::new();
    let cleaners = family.iter().copied().chain(helpers).filter(|type_| seen.insert(&type_.name));
    let cleaners = cleaners.flat_map(|it| it.with(Role::TearDown).chain(it.with(Role::Closer)).map(move |m| (it, m)));
    let cleaned: Vec<(State, Effect)> = cleaners.flat_map(|(type_, method)| changes(design, type_, method)).collect();

    let mut found = Vec::new();
    for (method, changes) in entries {
        let set: BTreeSet<&State> = changes.iter().filter(|it| it.1 != Effect::Clears).map(|it| &it.0).collect();
        for state in set.into_iter().filter(|state| !cleaned.iter().any(|(other, _)| may_be(state, other))) {
            let effects: Vec<Effect> = changes.iter().filter(|it| may_be(state, &it.0)).map(|it| it.1).collect();
            if effects.len() == 1 || effects.last() == Some(&Effect::Sets) {
                found.push(Finding {
                    smell: Smell::UnrestoredState,
                    class: class.name.clone(),
                    method: Some(method.name.clone()),
                    detail: format!("it changes {}, and nothing restores it", in_words(state)),
                    cure: "keep the old value and restore it in a tear-down, or pass the value in".into(),
                });
            }
        }
    }
    found
}

/// What a method changes, itself and through the test code that it calls, in the order of the code.
fn changes(design: &Design, class: &Type, method: &Method) -> Vec<(State, Effect)> {
    let (mut found, mut calls) = (Vec::new(), 0..MOST_CALLS);
    let mut open = vec![(class, method.steps.iter())];
    while let Some((writer, steps)) = open.last_mut() {
        let writer = *writer;
        match steps.next() {
            None => _ = open.pop(),
            Some(Step::Call { owner, name, signature, .. }) if open.len() < DEEPEST_CALL => {
                let callee = design.find(owner).and_then(|start| design.resolve(start, name, signature));
                let callee = callee.filter(|(type_, _)| type_.is_test_code && calls.next().is_some());
                open.extend(callee.map(|(type_, method)| (type_, method.steps.iter())));
            }
            // A class's changes to its own static fields are not leaks.
            Some(Step::Change(State::Field(owner, name), effect)) => {
                let is_foreign = |declaring_class: &&Type| {
                    let is_its = |type_: &Type| declared_name(&declaring_class.name) == declared_name(&type_.name);
                    !is_its(class) && (!is_its(writer) || matches!(method.role, Role::TearDown | Role::Closer))
                };
                let declaring_class = design.declaring_class(owner, name).filter(is_foreign);
                found.extend(
                    declaring_class
                        .map(|declaring_class| (State::Field(declaring_class.name.clone(), name.clone()), *effect)),
                );
            }
            Some(Step::Change(state, effect)) => found.push((state.clone(), *effect)),
            Some(_) => {}
        }
    }
    found
}

fn may_be(one: &State, other: &State) -> bool {
    match (one, other) {
        (State::Runtime(thing, key), State::Runtime(other, other_key)) => {
            thing == other && (key.is_none() || other_key.is_none() || key == other_key)
        }
        _ => one == other,
    }
}

fn in_words(state: &State) -> String {
    match state {
        State::Runtime(thing, Some(key)) => format!("the {thing} {key}"),
        State::Runtime(thing @ ("system property" | "environment variable" | "switch"), None) => {
            format!("some {thing}")
        }
        State::Runtime(thing, None) => format!("the {thing}"),
        State::Field(owner, name) => format!("the static field {}.{name}", short(owner)),
    }
}
