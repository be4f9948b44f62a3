//! Callbacks: the methods that a library or the JDK calls, and whose result it may keep.
//!
//! Nothing shows whether it does. But a library can only call what a test has handed to it, so a callback counts for the
//! tests that hold its class or made its lambda.

use ekstazi_formats::classfile::{Class, Method, Name, access};

use super::calls::Calls;
use super::{is_stateful_library, known_types as known};
use crate::program::ancestry::{Ancestry, Relative, supertypes};
use crate::program::numbering::{Numbering, ProbeId};
use crate::program::{ClassId, is_test};

pub(crate) struct Callback {
    pub method: ProbeId,
    pub holder: Holder,
    /// Whether it gets a library's object, through which it may pass the call on, as a filter does.
    pub may_forward: bool,
}

/// What a test must have used to have handed a callback over.
#[derive(Clone, Copy)]
pub(crate) enum Holder {
    Class(ClassId),
    /// The method that makes the lambda.
    Method(ProbeId),
    /// Any method that calls it. A proxy stands between them.
    Callers,
}

/// The callbacks of a class, and the library's type that it extends if it is a plug-in.
pub(super) fn of(
    numbering: &Numbering,
    ancestry: &Ancestry,
    calls: &Calls,
    class: ClassId,
) -> (Vec<Callback>, Option<Name>) {
    let Some(facts) = numbering.facts(class) else { return (Vec::new(), None) };
    let is_foreign = |name: &&Name| is_stateful_library(numbering, name);
    let own_ancestors = || numbering.ancestors(class).into_iter().filter_map(|it| numbering.facts(it));
    let bases: Vec<&Name> = own_ancestors().flat_map(supertypes).filter(is_foreign).collect();
    let relatives: Vec<Vec<Relative>> = bases.iter().map(|base| ancestry.ancestors(base)).collect();
    let overrides = |method: &Method| {
        let is_same = |it: &Method| it.name == method.name && it.descriptor == method.descriptor;
        // The JDK's classes are not read.
        relatives.iter().any(|all| all.is_empty() || all.iter().any(|it| it.facts().methods.iter().any(is_same)))
    };
    let has_library_class = own_ancestors().filter_map(|it| it.superclass.as_ref()).any(|it| bases.contains(&it));
    let mut callbacks = Vec::new();
    for (probe, method) in numbering.methods(class).filter(|(_, it)| it.access & access::ABSTRACT == 0) {
        let is_virtual = method.access & (access::STATIC | access::PRIVATE) == 0 && &*method.name != "<init>";
        let is_marked = known::is_for_library(&method.annotations) && !is_test(method) && &*method.name != "<init>";
        // A library calls the other annotated methods for each request or event.
        let is_kept = (is_marked && (has_library_class || has_no_state(facts, method)))
            || (is_virtual && overrides(method))
            || (facts.access & access::ENUM != 0 && &*method.name == "toString");
        if is_kept && !is_test(method) {
            callbacks.push(Callback {
                method: probe,
                holder: Holder::Class(class),
                may_forward: may_forward(numbering, method),
            });
        }
        if known::asks_for_caching(&method.annotations) && !method.descriptor.ends_with(")V") {
            callbacks.push(Callback { method: probe, holder: Holder::Callers, may_forward: false });
        }
        callbacks.extend(calls.lambdas_for_libraries(probe).map(|lambda| Callback {
            method: lambda,
            holder: Holder::Method(probe),
            may_forward: numbering.method(lambda).is_some_and(|it| may_forward(numbering, it)),
        }));
    }
    (callbacks, bases.first().map(|&base| base.clone()))
}

/// Whether a method has no object, or one that never changes. Its result is then the same each time.
fn has_no_state(class: &Class, method: &Method) -> bool {
    method.access & access::STATIC != 0 || class.access & access::ENUM != 0
}

fn may_forward(numbering: &Numbering, method: &Method) -> bool {
    let parameters = method.descriptor.split(')').next().unwrap_or_default();
    let is_parameter = |name: &&Name| parameters.contains(&format!("L{name};"));
    method.signature_types.iter().filter(is_parameter).any(|it| is_stateful_library(numbering, it))
}
