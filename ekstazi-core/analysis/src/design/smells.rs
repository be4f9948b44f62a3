//! Habits in test code that tie tests together, and so make more of them run.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Design, Method, Role, Step, Type, leaks};

/// A kind of finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Smell {
    /// Shared state is set and not restored.
    UnrestoredState,
    /// A concrete test class is extended, so its tests run again.
    RunsTwice,
    /// Fixtures are scattered over an inheritance chain.
    ScatteredFixture,
    /// Subclasses only pass different arguments up.
    ArgumentSubclasses,
}

/// One place with a smell.
#[derive(Debug, Serialize)]
pub struct Finding {
    /// The kind of smell.
    pub smell: Smell,
    /// The class.
    pub class: String,
    /// The method, if it is one method's doing.
    pub method: Option<String>,
    /// What is wrong.
    pub detail: String,
    /// What to do about it.
    pub cure: String,
}

/// All findings, by smell and by class. `is_listed` tells whether a runner has been seen to run a class.
pub fn of(design: &Design, is_listed: &dyn Fn(&str) -> bool) -> Vec<Finding> {
    let mut found = Vec::new();
    let mut passers: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for class in design.types.iter().filter(|type_| type_.is_test_code) {
        found.extend(scattered_fixture(design, class));
        let has_tests = !design.tests_of(class).is_empty();
        if has_tests || (class.is_abstract && class.with(Role::SetUp).next().is_some()) {
            found.extend(leaks::of(design, class));
        }
        if has_tests {
            found.extend(runs_twice(design, class, is_listed));
            if let Some(base) = class.base.as_deref().filter(|_| only_passes_arguments(class)) {
                passers.entry(base).or_default().insert(&class.name);
            }
        }
    }
    found.extend(passers.into_iter().filter(|(_, classes)| classes.len() > 1).map(|(base, classes)| Finding {
        smell: Smell::ArgumentSubclasses,
        class: base.to_owned(),
        method: None,
        detail: format!("{} have no tests of their own, and only pass arguments to their base class", listed(classes)),
        cure: format!("make {} one parameterised test with those arguments, and delete the subclasses", short(base)),
    }));
    found.sort_by(|a, b| (a.smell, &a.class, &a.method, &a.detail).cmp(&(b.smell, &b.class, &b.method, &b.detail)));
    found.dedup_by(|a, b| (&a.class, &a.method, &a.detail) == (&b.class, &b.method, &b.detail));
    found
}

fn runs_twice(design: &Design, class: &Type, is_listed: &dyn Fn(&str) -> bool) -> Option<Finding> {
    // A runner that finds classes by their names may pass over the base.
    let runs = |type_: &&Type| !type_.is_abstract && (is_listed(&type_.name) || !is_listed(&class.name));
    let base = design.self_and_ancestors(class).skip(1).find(runs).filter(|_| !class.is_abstract)?;
    let above = design.tests_of(base);
    let is_shared = |(_, test): &&(&Type, &Method)| above.iter().any(|(_, other)| std::ptr::eq(*test, *other));
    let count = design.tests_of(class).iter().filter(is_shared).count();
    let (tests, base) = (if count == 1 { "1 test".into() } else { format!("{count} tests") }, short(&base.name));
    (count > 0).then(|| Finding {
        smell: Smell::RunsTwice,
        class: class.name.clone(),
        method: None,
        detail: format!("it runs {tests} of the concrete class {base} again"),
        cure: format!("move what both need from {base} into an abstract class or a helper"),
    })
}

fn scattered_fixture(design: &Design, class: &Type) -> Option<Finding> {
    let chain: Vec<&Type> = design.self_and_ancestors(class).collect();
    let calls = |method: &Method, other: &Method| {
        method.steps.iter().any(|step| matches!(step, Step::Call { name, .. } if *name == other.name))
    };
    // A fixture that is overridden runs only if the override calls it.
    let runs = |level: usize, fixture: &Method| {
        let below = chain[..level].iter().flat_map(|type_| &type_.methods);
        let mut overrides = below.filter(|it| it.name == fixture.name && it.signature == fixture.signature);
        fixture.is_constructor || overrides.all(|method| calls(method, fixture))
    };
    let works = |fixture: &Method| {
        fixture.steps.iter().any(|step| !matches!(step, Step::Call { name, .. } if *name == fixture.name))
    };
    let has_fixture = |(level, type_): &(usize, &&Type)| {
        type_.with(Role::SetUp).chain(type_.with(Role::TearDown)).any(|it| works(it) && runs(*level, it))
    };
    let levels: Vec<_> = chain.iter().enumerate().filter(has_fixture).collect();
    (levels.len() > 1 && levels[0].0 == 0).then(|| Finding {
        smell: Smell::ScatteredFixture,
        class: class.name.clone(),
        method: None,
        detail: format!("its set-up and tear-down are spread over {}", listed(levels.iter().map(|it| &*it.1.name))),
        cure: "put the inherited fixture into an extension or a fixture object that the class names itself".into(),
    })
}

fn only_passes_arguments(class: &Type) -> bool {
    let passes_more = |method: &Method| match method.after_base(class.base.as_deref()) {
        (arguments, []) => method.is_constructor && arguments > method.parameters.len(),
        _ => false,
    };
    let written: Vec<&Method> = class.methods.iter().filter(|method| !method.is_generated).collect();
    !class.is_abstract && class.fields.is_empty() && !written.is_empty() && written.into_iter().all(passes_more)
}

pub(super) fn short(class: &str) -> &str {
    class.rsplit('.').next().unwrap_or(class)
}

fn listed<'n>(classes: impl IntoIterator<Item = &'n str>) -> String {
    let names: Vec<&str> = classes.into_iter().map(short).collect();
    names.split_last().map(|(last, others)| format!("{} and {last}", others.join(", "))).unwrap_or_default()
}
